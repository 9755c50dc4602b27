#pragma once

#include <optional>

#include "ringlet/particles/simulation.hpp"

namespace ringlet::particles {

/// The three weights and `steering` are accelerations in units of speed² / radius.
struct BoidsOptions {
  std::optional<double> radius;             ///< A boid sees all others within it.
  std::optional<double> separation_radius;  ///< It avoids those within this.
  std::optional<double> separation;
  std::optional<double> alignment;
  std::optional<double> cohesion;
  std::optional<double> steering;  ///< The bound on their sum.
  std::optional<double> speed;     ///< The greatest.
  std::optional<double> min_speed;
};

/// A flock, by default in a periodic box. The attributes are `velocity` and `neighbours`.
Simulation boids(const compute::Queue& queue, const Setup& setup = {},
                 const BoidsOptions& options = {});

}  // namespace ringlet::particles
