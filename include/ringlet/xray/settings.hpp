#pragma once

namespace ringlet::xray {

/// Where a pixel's variance comes from.
enum class ErrorModel {
  none,
  poisson,    ///< its value before the dark is taken off, but at least 1
  counts,     ///< the same, but at least 0: unbiased where most pixels are empty
  azimuthal,  ///< its squared distance from the mean of its bin
  variance,   ///< an array that comes with the frames
};

/// The arithmetic on pixels. In either, the rounding error of a sum does not grow with its length.
enum class Precision { float32, float64 };

struct Polarization {
  double factor = 0;  ///< 1 horizontal (azimuth 0), -1 vertical, 0 unpolarized
  double offset = 0;  ///< turns the plane, in radians

  bool operator==(const Polarization&) const = default;
};

}  // namespace ringlet::xray
