#pragma once

#include <optional>

#include "ringlet/particles/simulation.hpp"

namespace ringlet::particles {

struct NBodyOptions {
  std::optional<double> G;          ///< The gravitational constant; 1 by default.
  std::optional<double> softening;  ///< Plummer's length. Only scenes have one by default.
};

/// Gravity between all pairs, by leapfrog steps. The scenes are plummer, figure-eight and
/// collision. The attributes are `velocity` and `mass`.
Simulation nbody(const compute::Queue& queue, const Setup& setup = {},
                 const NBodyOptions& options = {});

}  // namespace ringlet::particles
