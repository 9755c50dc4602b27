#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ringlet/core/frames.hpp"

namespace ringlet::xray {

/// Which axes of a stored frame run against the geometry's. The numbers are pyFAI's.
enum class Orientation { flip_both = 1, flip_rows = 2, as_stored = 3, flip_columns = 4 };

/// A flat detector with a regular grid of pixels. Axis 1 is the rows, axis 2 the columns.
struct Detector {
  std::string name = "Detector";  ///< a model from detector_names(), or "Detector" for any other
  double pixel1 = 0;              ///< pitch of the frames' pixels, after binning, in metres
  double pixel2 = 0;
  Shape shape;  ///< of the frames; 0 x 0 until it is known
  Orientation orientation = Orientation::as_stored;
  /// The pixel size is only the model's default, so frames of another shape may change it.
  bool infer_binning = false;

  bool operator==(const Detector&) const = default;
};

/// The models that find_detector knows.
std::vector<std::string> detector_names();

/// A model by name or alias, ignoring case, spaces, '-' and '_'. Throws ArgumentError for a model
/// that is unknown, or whose pixels do not lie on a flat grid.
Detector find_detector(std::string_view name);

/// The detector as it delivers frames of `shape`: this fills in an unknown shape and, with
/// `infer_binning`, takes frames that are a whole factor off a named model as binned. Otherwise
/// throws ArgumentError with both shapes.
Detector with_frame_shape(const Detector& detector, Shape shape);

/// uint8, non-zero on the gaps between modules and outside a round sensor; empty if there are none.
/// It is laid out as the stored frames are, whatever the orientation.
Frames gap_mask(const Detector& detector);

/// The negative values with which the model marks bad pixels in signed and float frames.
std::optional<Dummy> negative_markers(const Detector& detector);

}  // namespace ringlet::xray
