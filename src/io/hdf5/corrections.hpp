#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/hdf5/coverage.hpp"
#include "io/hdf5/sources.hpp"

namespace ringlet::io::hdf5 {

/// What a mask or flat field must fit.
struct ScanLayout {
  Shape shape;
  std::size_t frames = 0;
  std::size_t held = 0;         ///< fewer than `frames` if the scan ended before its announced end
  std::size_t line_frames = 1;  ///< along the second axis of a mesh scan
  std::size_t channels = 1;
  std::size_t channel = 0;
  std::string channel_name;
};

/// The masks and the flat field that a detector's group holds, as FrameReader gives them. Call it
/// without the lock.
class Corrections {
 public:
  /// `detector` is a path under `root`, or empty. `region` is known from how the frames are stored.
  Corrections(const Sources& sources, const Node& root, std::string detector, ScanLayout scan,
              std::optional<Region> region);

  Frames pixel_mask() const;
  bool has_frame_masks() const { return !frame_masks_.empty(); }
  Frames frame_mask(std::size_t frame) const;
  Frames pending_flat() const;

 private:
  struct Image {
    Address address;
    Extent extent;
    std::optional<Region> region;  // if it is larger than the frames
    bool is_per_frame = false;
  };

  std::optional<Image> examine(const Node& node, const Node& detector) const;
  Frames read(const Image& image, std::size_t frame) const;
  bool has_usable_mask() const;
  Frames merge(const std::vector<Image>& masks, std::size_t frame) const;

  const Sources& sources_;
  const Node& root_;
  std::string detector_;
  ScanLayout scan_;
  std::optional<Region> region_;
  std::vector<Image> masks_;
  std::vector<Image> frame_masks_;
  std::string mask_problem_;
};

}  // namespace ringlet::io::hdf5
