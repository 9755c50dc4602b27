#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ringlet/xray/detector.hpp"
#include "xray/geometry/spline.hpp"

namespace ringlet::xray {

/// The largest real pitch is a strip's 8 mm; the smallest X-ray pixels in millimetres are 0.015.
inline constexpr double largest_pixel = 0.012;

/// A pixel's share of `LayoutData::corners`.
inline constexpr std::size_t corner_values = 12;

/// The content of a PixelLayout: a spline, or else what a NeXus file or a caller has given.
struct LayoutData {
  /// Null for an empty layout.
  static const LayoutData* of(const PixelLayout& layout) { return layout.data_.get(); }

  /// Checks the corners, and fills in the last three members. Throws ArgumentError.
  static PixelLayout seal(LayoutData data);

  std::string file;  ///< absolute, or empty
  Shape shape;       ///< a spline's is unbinned, and so is its pixel size
  double pixel1 = 0;
  double pixel2 = 0;
  std::optional<Spline> spline;
  std::vector<float> corners;      ///< as with_corners takes them, or empty
  std::vector<std::uint8_t> mask;  ///< as the frames are stored, or empty
  std::optional<Dummy> markers;

  bool has_heights = false;
  bool has_holes = false;    ///< pixels whose corners are not finite
  std::uint64_t digest = 0;  ///< of all but the file's name
};

PixelLayout spline_layout(Spline spline, const std::string& file);

/// How many of a spline's pixels make one of the detector's; 1 x 1 if they are no whole multiple.
Shape spline_binning(const LayoutData& layout, double pixel1, double pixel2);

/// Throws ArgumentError unless the detector's shape and pixel size are those of its layout.
void require_fitting_layout(const Detector& detector);

/// Adds the pixels that the detector's layout masks to `mask`, which is uint8 or empty.
void add_layout_mask(const Detector& detector, Frames& mask);

/// `path` from the root, so that a change of the working folder does not lose the file.
std::string absolute_path(const std::string& path);

/// Writes a NeXus detector file. A spline goes into it as corners, and `mask`, which is uint8 or
/// empty, joins the gaps. `dummy` replaces the detector's markers. Throws FileError, or
/// ArgumentError for a dummy that is not negative.
void write_detector(const std::string& path, const Detector& detector, const FrameView& mask = {},
                    std::optional<Dummy> dummy = {});

/// [row][column][4][3] as with_corners takes them, for the stored frames' pixels: after mirroring.
std::vector<float> corners_of(const Detector& detector);

}  // namespace ringlet::xray
