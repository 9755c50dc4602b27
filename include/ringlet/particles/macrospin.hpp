#pragma once

#include <cstddef>
#include <optional>

#include "ringlet/particles/simulation.hpp"

namespace ringlet::particles {

/// So many evenly spaced values, from `first` to `last`.
struct Sweep {
  double first = 0;
  double last = 0;
  std::size_t count = 2;
};

/// In SI units, with fields in tesla. The scene gives the magnet's defaults.
struct MacrospinOptions {
  std::optional<double> saturation;  ///< Ms.
  std::optional<double> thickness;
  std::optional<double> area;
  std::optional<double> damping;  ///< Gilbert's alpha.
  std::optional<double> gyromagnetic_ratio;
  std::optional<Vector> field;
  std::optional<double> anisotropy;  ///< Its field, along the easy axis.
  std::optional<Vector> easy_axis;
  std::optional<Vector> demagnetization;  ///< The factors of the three axes.
  std::optional<Vector> polarizer;        ///< Where a positive current turns the spins.
  std::optional<double> polarization;
  std::optional<double> asymmetry;   ///< Slonczewski's Lambda.
  std::optional<double> field_like;  ///< The out-of-plane torque over the in-plane one.
  std::optional<double> temperature;
  std::optional<Vector> direction;  ///< Of a scene's spins at the start.

  std::optional<double> current;  ///< Its density.
  std::optional<double> pulse;    ///< The length of its flat top.
  std::optional<Sweep> currents;
  std::optional<Sweep> pulses;
  std::optional<std::size_t> realizations;  ///< For each pair of a sweep.
  std::optional<double> delay;
  std::optional<double> rise;
  std::optional<double> fall;
  std::optional<double> settle;  ///< From the longest pulse's end to end_time().
};

/// Magnets under the Landau-Lifshitz-Gilbert equation with spin torque and thermal noise. A
/// `position` is the magnetisation's direction. The scenes are perpendicular and in-plane. The
/// attributes are `current`, `pulse` and `side`.
Simulation macrospin(const compute::Queue& queue, const Setup& setup = {},
                     const MacrospinOptions& options = {});

}  // namespace ringlet::particles
