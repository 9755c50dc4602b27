#pragma once

#include <optional>

#include "ringlet/particles/field.hpp"
#include "ringlet/particles/simulation.hpp"

namespace ringlet::particles {

struct TracersOptions {
  SampledField field;              ///< The velocity, in place of a scene's. NaN marks a solid.
  std::optional<double> lifetime;  ///< 0 for no limit.
  std::optional<Box> source;       ///< Where they are seeded. By default all of the box.
};

/// Particles that a velocity field carries, by Runge-Kutta steps of fourth order. One that grows
/// too old, leaves the box or meets a solid is seeded again. The scenes are vortex and abc. The
/// attributes are `velocity`, `age` and `generation`.
Simulation tracers(const compute::Queue& queue, const Setup& setup = {},
                   const TracersOptions& options = {});

}  // namespace ringlet::particles
