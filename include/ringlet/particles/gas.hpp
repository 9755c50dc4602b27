#pragma once

#include <cstddef>
#include <optional>

#include "ringlet/particles/simulation.hpp"

namespace ringlet::particles {

struct GasOptions {
  std::optional<double> packing;  ///< The share of the box that the scene's spheres fill.
  std::optional<double> diameter;
  std::optional<double> temperature;  ///< kT, for spheres that come without a velocity.
  std::optional<std::size_t> bins;    ///< Of the histogram of speeds.
};

/// Elastic hard spheres or discs, by default in a periodic box. The attributes are `velocity`,
/// `mass`, `collisions` and `virial`.
Simulation gas(const compute::Queue& queue, const Setup& setup = {},
               const GasOptions& options = {});

}  // namespace ringlet::particles
