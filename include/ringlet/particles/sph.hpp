#pragma once

#include <optional>

#include "ringlet/particles/simulation.hpp"

namespace ringlet::particles {

/// The defaults are for water, in SI units.
struct SphOptions {
  std::optional<double> spacing;    ///< Of given particles at rest. By default from their mass.
  std::optional<double> smoothing;  ///< h, in spacings. Particles reach 2h.
  std::optional<double> density;    ///< At rest.
  std::optional<double> sound_speed;
  std::optional<Vector> gravity;
  std::optional<double> viscosity;             ///< Kinematic.
  std::optional<double> artificial_viscosity;  ///< Monaghan's alpha.
  std::optional<double> slip;  ///< From 0 for walls that hold the fluid, to 1 for smooth ones.
  std::optional<double> drag;  ///< The rate at which all motion is slowed, to let a fluid settle.
  std::optional<double> density_diffusion;  ///< delta.
  std::optional<double> xsph;               ///< epsilon.
  std::optional<double> cfl;                ///< Of the adaptive step, which a `dt` turns off.
};

/// A weakly compressible fluid in a box. The scenes are dam-break, pillar and column. The
/// attributes are `velocity`, `mass`, `density`, `pressure` and `solid`; a solid particle keeps its
/// velocity.
Simulation sph(const compute::Queue& queue, const Setup& setup = {},
               const SphOptions& options = {});

}  // namespace ringlet::particles
