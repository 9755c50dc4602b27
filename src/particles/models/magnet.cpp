#include "particles/models/magnet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "particles/set/box.hpp"

namespace ringlet::particles::detail {
namespace {

// CODATA 2018.
constexpr double electron_ratio = 1.76085963023e11;
constexpr double electron_charge = 1.602176634e-19;
constexpr double reduced_planck = 1.054571817e-34;
constexpr double boltzmann = 1.380649e-23;
constexpr double permeability = 1.25663706212e-6;

}  // namespace

Vector direction_of(Start& start, const std::string& name, const Vector& fallback) {
  const Vector given = start.vector(name, fallback);
  if (norm(given) == 0) throw ArgumentError(fmt::format("{} needs a direction, and is 0", name));
  return scaled(given, 1 / norm(given));
}

Magnet::Magnet(Start& start) {
  const bool is_upright = start.chosen_scene() == "perpendicular";
  const double saturation = start.number("saturation", 1e6);
  const double thickness = start.number("thickness", is_upright ? 1.5e-9 : 2e-9);
  const double volume = thickness * start.number("area", is_upright ? 1.25e-15 : 1e-14);
  damping = start.number("damping", 0.02);
  gyromagnetic_ratio = start.number("gyromagnetic_ratio", electron_ratio);
  field = start.vector("field", {});
  anisotropy = start.number("anisotropy", is_upright ? 0.2 : 0.02);
  start.forbid_change("easy_axis");  // The spins' sides go by it.
  easy_axis = direction_of(start, "easy_axis", is_upright ? Vector{0, 0, 1} : Vector{1, 0, 0});
  demagnetization = scaled(start.vector("demagnetization", {0, 0, is_upright ? 0.0 : 1.0}),
                           permeability * saturation);
  polarizer = direction_of(start, "polarizer", easy_axis);

  const double symmetric = reduced_planck * start.number("polarization", 0.6) /
                           (2 * electron_charge * saturation * thickness);
  const double squared = std::pow(start.number("asymmetry", 1), 2);
  torque = symmetric * 2 * squared / (squared + 1);
  skew = (squared - 1) / (squared + 1);
  field_like = symmetric * start.number("field_like", 0);
  noise = 2 * damping * boltzmann * start.number("temperature", 300) /
          (gyromagnetic_ratio * saturation * volume);
}

double Magnet::relaxation_time() const {
  double stiffness = anisotropy + std::abs(dot(field, easy_axis));
  for (std::size_t axis = 0; axis < 3; ++axis) {
    stiffness += demagnetization.at(axis) * (1 - 3 * std::pow(easy_axis.at(axis), 2)) / 2;
  }
  return damping * stiffness > 0 ? 1 / (turning() * damping * stiffness) : 0;
}

double Magnet::pace(double current) const {
  const auto [least, most] = std::ranges::minmax(demagnetization);
  const double strongest = norm(field) + std::abs(anisotropy) + most - least +
                           current * (torque / (1 - std::abs(skew)) + std::abs(field_like));
  return turning() * std::hypot(1, damping) * strongest;
}

double Magnet::time_step(Start& start, double current) const {
  const double diffusion = turning() * gyromagnetic_ratio * noise;
  // Heun's steps widen a cone by angle^4 / 8, which must stay far below what damping takes.
  const double angle = std::clamp(std::cbrt(0.01 * damping), 0.01, 0.05);
  const double usual = 1 / std::max(pace(current) / angle, diffusion / 0.002);
  if (start.has_changes() && start.number("dt") > usual) start.forget("dt");
  const double dt = start.number("dt", std::isfinite(usual) ? usual : 1e-12);
  if (dt * pace(current) <= widest_turn && dt * diffusion <= 0.1) return dt;
  throw ArgumentError(fmt::format(
      "dt is in seconds, and {:g} is far too long for this magnet; {:.2g} would suit it", dt,
      usual));
}

Parameters Magnet::parameters() const {
  return {{"damping", damping},
          {"field", field},
          {"anisotropy", scaled(easy_axis, anisotropy)},
          {"easy_axis", easy_axis},
          {"demagnetization", demagnetization},
          {"polarizer", polarizer},
          {"torque", torque},
          {"skew", skew},
          {"field_like", scaled(polarizer, field_like)}};
}

std::string Magnet::definitions() const {
  return fmt::format("#define IS_WARM {:d}\n#define IS_ASYMMETRIC {:d}\n", noise > 0, skew != 0);
}

}  // namespace ringlet::particles::detail
