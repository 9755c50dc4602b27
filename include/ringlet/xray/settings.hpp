#pragma once

#include <cstddef>
#include <variant>

namespace ringlet::xray {

/// Where a pixel's variance comes from.
enum class ErrorModel {
  none,
  poisson,    ///< its value before the dark is taken off; a bin has at least one count
  counts,     ///< the same, but a bin without counts has a sigma of 0
  azimuthal,  ///< its squared distance from the mean of its bin
  variance,   ///< an array that comes with the frames
  hybrid,     ///< poisson, but sigma clipping goes by the azimuthal spread
  floored,    ///< as in pyFAI: its value before the dark is taken off, but at least 1
};

/// The arithmetic on pixels. In either, the rounding error of a sum does not grow with its length.
enum class Precision { float32, float64 };

/// Whether frames that have poses of their own get a plan for each pose. The two ways agree to
/// rounding. `automatic` builds plans only for what the engine cannot do without one.
enum class Planning { automatic, always, never };

struct Mean {
  bool operator==(const Mean&) const = default;
};

/// The mean without outliers. In each round, a bin drops the pixels that lie more standard
/// deviations from its mean than the threshold, or than Chauvenet's criterion if that is larger.
struct SigmaClip {
  double threshold = 5;
  std::size_t rounds = 5;

  bool operator==(const SigmaClip&) const = default;
};

/// The mean of a bin's pixels between two quantiles, from 0 to 1. By default it is the median.
struct Quantiles {
  double low = 0.5;
  double high = 0.5;

  bool operator==(const Quantiles&) const = default;
};

/// Which of a bin's pixels enter its sums.
using Average = std::variant<Mean, SigmaClip, Quantiles>;

struct Polarization {
  double factor = 0;  ///< 1 horizontal (azimuth 0), -1 vertical, 0 unpolarized
  double offset = 0;  ///< turns the plane, in radians

  bool operator==(const Polarization&) const = default;
};

}  // namespace ringlet::xray
