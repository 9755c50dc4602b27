#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ringlet/core/frames.hpp"

namespace ringlet {
inline namespace core {

/// What a file says about the pixels of some of its frames. Images that it lacks are null.
struct PixelInfo : std::enable_shared_from_this<PixelInfo> {
  std::string file;
  std::string detector;               ///< the file's own words for it
  std::optional<Dummy> dummy;         ///< the marker for pixels without a measurement
  std::optional<double> saturation;   ///< the highest value that can be trusted
  std::optional<double> underload;    ///< the lowest
  std::optional<DType> stored_dtype;  ///< the type they were recorded in, if they have another now
  std::optional<double> wavelength;   ///< of the beam, in metres
  std::optional<double> wavelength_spread;  ///< the share by which it changes between frames

  std::shared_ptr<const Frames> mask;         ///< uint8, non-zero where all frames are bad
  std::shared_ptr<const Frames> frame_masks;  ///< further bad pixels, an image for each frame
  std::shared_ptr<const Frames> flat;         ///< what they must still be divided by
  /// Why the mask or the flat field that the file names cannot be used; else empty.
  std::string mask_problem;
  std::string flat_problem;
};

}  // namespace core
}  // namespace ringlet
