#pragma once

#include <optional>
#include <vector>

#include "ringlet/particles/emitter.hpp"
#include "ringlet/particles/simulation.hpp"

namespace ringlet::particles {

struct FountainOptions {
  std::vector<Emitter> emitters;  ///< They take equal shares of the particles.
  std::optional<Vector> gravity;  ///< By default 9.81 down the last axis.
  std::optional<double> lifetime;
  std::optional<double> bounce;  ///< Adds a floor at height 0, which returns this share of a fall.
};

/// Particles in free flight, which fade and are emitted again. The scenes are fountain and jets.
/// The attributes are `velocity`, `age`, `generation` and `colour`.
Simulation fountain(const compute::Queue& queue, const Setup& setup = {},
                    const FountainOptions& options = {});

}  // namespace ringlet::particles
