#include "particles/models/relativity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "particles/set/box.hpp"

namespace ringlet::particles::detail {
namespace {

std::vector<double> values_or_option(Start& start, const std::string& name) {
  const auto found = start.particles().find(name);
  return found != start.particles().end() ? found->second.numbers
                                          : std::vector{start.number(name, 1)};
}

/// No scaled system has both so small, and CGS has 4.8e-10 or 1.6e-20 for the least charge. Bunches
/// are known by the ratio of an electron, a proton, or a nucleus such as helium's.
bool is_in_si(double charge, double mass) {
  const auto has_ratio = [&](double ratio) { return std::abs(charge / mass / ratio - 1) < 0.01; };
  return (charge > 5e-20 && charge < 1e-10 && mass < 1e-10) || has_ratio(1.7588e11) ||
         has_ratio(9.5788e7) || has_ratio(4.81e7);
}

bool are_in_si(Start& start) {
  if (start.units().time == 1 && start.units().length == 1) return true;
  const std::vector<double> charges = values_or_option(start, "charge");
  const std::vector<double> masses = values_or_option(start, "mass");
  if (charges.empty() || masses.empty()) return false;
  for (std::size_t k = 0; k < std::max(charges.size(), masses.size()); ++k) {
    if (is_in_si(std::abs(charges[k % charges.size()]), masses[k % masses.size()])) return true;
  }
  return false;
}

std::string too_fast(double speed, double light_speed) {
  return fmt::format(
      "a speed of {:.9g} is not below that of light, {:.9g}; give the light_speed in your units, "
      "or 0 for Newton's mechanics",
      speed, light_speed);
}

void give_factors(Start& start, double light_speed) {
  Snapshot& particles = start.particles();
  const auto found = particles.find("velocity");
  if (found == particles.end() || found->second.components != 3) return;
  const std::vector<double>& v = found->second.numbers;
  // A run's own velocities may have been rounded up.
  const bool has_factors = particles.contains("lorentz_factor");
  Values factors;
  for (std::size_t k = 0; k < v.size(); k += 3) {
    const double speed = norm({v[k], v[k + 1], v[k + 2]});
    const double beta = speed / light_speed;
    if (beta >= (has_factors ? 1 + 1e-6 : 1)) start.refuse_row(k / 3, too_fast(speed, light_speed));
    factors.numbers.push_back(1 / std::sqrt((1 - beta) * (1 + beta)));
  }
  if (!has_factors) particles["lorentz_factor"] = std::move(factors);
}

}  // namespace

double light_speed_of(Start& start, const std::vector<Emitter>& emitters) {
  const double light_speed = start.number("light_speed", are_in_si(start) ? si_light_speed : 0);
  if (light_speed == 0) return 0;
  for (const Emitter& emitter : emitters) {
    const double speed = norm(emitter.velocity);
    if (speed >= light_speed) throw ArgumentError("emitters: " + too_fast(speed, light_speed));
  }
  give_factors(start, light_speed);
  return light_speed;
}

std::vector<Measure> relativistic_measures() {
  const std::string factor = "factor_of(&p, velocity[i], lorentz_factor[i])";
  // (factor - 1) m c^2, in a form that does not cancel at low speeds.
  return {
      {"kinetic_energy", Measure::sum,
       fmt::format("(wide)mass[i] * dot3(velocity[i], velocity[i]) * {0} / (1 + 1 / {0})", factor)},
      {"momentum", Measure::vector_sum,
       fmt::format("(wide)mass[i] * {} * widen(velocity[i])", factor)}};
}

}  // namespace ringlet::particles::detail
