#pragma once

#include "particles/run/start.hpp"

namespace ringlet::particles::detail {

/// The free layer of a macrospin. Fields are in tesla, and the directions have a length of 1.
struct Magnet {
  explicit Magnet(Start& start);

  /// The rate of precession for each tesla.
  double turning() const { return gyromagnetic_ratio / (1 + damping * damping); }

  /// In which a small tilt from the easy axis shrinks by e, or 0 if it never does.
  double relaxation_time() const;

  /// The fastest that a spin can turn under currents up to this, in radians a second.
  double pace(double current) const;

  /// The step for currents up to this. Throws ArgumentError if the option makes it far too long.
  double time_step(Start& start, double current) const;

  /// Those of macrospin.cl, and the definitions that go before it.
  Parameters parameters() const;
  std::string definitions() const;

  double damping;
  double gyromagnetic_ratio;
  Vector field;
  double anisotropy;
  Vector easy_axis;
  Vector demagnetization;  ///< The factors, times mu0 Ms.
  Vector polarizer;
  double torque;  ///< The in-plane torque's field for each A/m², at right angles to the polarizer.
  double skew;    ///< It goes as 1 / (1 + skew m·p).
  double field_like;
  double noise;  ///< The thermal field's variance, times dt.
};

/// In radians, of one step.
constexpr double widest_turn = 0.5;

/// An option's vector, brought to a length of 1.
Vector direction_of(Start& start, const std::string& name, const Vector& fallback);

}  // namespace ringlet::particles::detail
