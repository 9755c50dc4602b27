#pragma once

#include <optional>

#include "ringlet/particles/simulation.hpp"

namespace ringlet::particles {

struct NBodyOptions {
  std::optional<double> G;          ///< The gravitational constant; 1 by default.
  std::optional<double> softening;  ///< Plummer's length. Only scenes have one by default.

  /// Makes steps adapt, as this share of the shortest time scale and at most `dt`. Given bodies
  /// without a `dt` have 0.02, or 0.1 if they are over 100. A `dt` alone gives leapfrog steps.
  std::optional<double> accuracy;
};

/// Gravity between all pairs. The scenes are plummer, figure-eight and
/// collision. The attributes are `velocity` and `mass`.
Simulation nbody(const compute::Queue& queue, const Setup& setup = {},
                 const NBodyOptions& options = {});

}  // namespace ringlet::particles
