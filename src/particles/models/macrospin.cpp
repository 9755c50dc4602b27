#include "ringlet/particles/macrospin.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "particles/models/magnet.hpp"
#include "particles/models/models.hpp"
#include "particles/models/pulses.hpp"
#include "particles/run/measures.hpp"
#include "particles/set/binding.hpp"
#include "particles/set/box.hpp"
#include "particles/set/transfer.hpp"

namespace ringlet::particles {
namespace detail {
namespace {

constexpr std::string_view macrospin_cl =
#include "macrospin.cl.inc"
    ;

constexpr const char* switched = "side[i] * dot3(position[i], p.easy_axis) < 0";

/// Against the easy axis. Without noise, a spin that lay exactly on it would stay there for ever.
Vector usual_direction(const Magnet& magnet) {
  const auto [x, y, z] = scaled(magnet.easy_axis, -1);
  const double tilt = magnet.noise > 0 ? 0 : 0.01;
  return std::abs(x) > 0.5 ? Vector{x - tilt * y, y + tilt * x, z}
                           : Vector{x, y - tilt * z, z + tilt * y};
}

void require_directions(Start& start) {
  const std::vector<double>& m = start.particles().at("position").numbers;
  for (std::size_t k = 0; k < m.size(); k += 3) {
    if (m[k] == 0 && m[k + 1] == 0 && m[k + 2] == 0) start.refuse_row(k / 3, "has no direction");
  }
}

double largest(const ParticleSet& spins, const std::string& name) {
  double most = 0;
  for (const double value : spins.gather(name)) most = std::max(most, std::abs(value));
  return most;
}

std::optional<Setting> sweep_setting(const std::optional<Sweep>& sweep) {
  if (!sweep) return {};
  return std::vector{sweep->first, sweep->last, static_cast<double>(sweep->count)};
}

Options own_options(const MacrospinOptions& options) {
  return {
      {"saturation", Kind::positive, "MS", "In A/m [1e6]", setting(options.saturation)},
      {"thickness", Kind::positive, "L", "In m [1.5e-9; in-plane 2e-9]",
       setting(options.thickness)},
      {"area", Kind::positive, "A", "In m^2 [1.25e-15; in-plane 1e-14]", setting(options.area)},
      {"damping", Kind::not_negative, "ALPHA", "Gilbert's [0.02]", setting(options.damping)},
      {"gyromagnetic_ratio", Kind::positive, "GAMMA", "In rad/(s T) [1.7609e11]",
       setting(options.gyromagnetic_ratio)},
      {"field", Kind::vector, "X Y Z", "Applied, in T [0 0 0]", setting(options.field)},
      {"anisotropy", Kind::number, "BK", "Its field, in T [0.2; in-plane 0.02]",
       setting(options.anisotropy)},
      {"easy_axis", Kind::vector, "X Y Z", "[0 0 1; in-plane 1 0 0]", setting(options.easy_axis)},
      {"demagnetization", Kind::vector, "NX NY NZ", "[0 0 0; in-plane 0 0 1]",
       setting(options.demagnetization)},
      {"polarizer", Kind::vector, "X Y Z",
       "Where a positive current turns the spins [the easy axis]", setting(options.polarizer)},
      {"polarization", Kind::fraction, "P", "[0.6]", setting(options.polarization)},
      {"asymmetry", Kind::positive, "LAMBDA", "Slonczewski's [1]", setting(options.asymmetry)},
      {"field_like", Kind::number, "BETA", "The out-of-plane torque over the in-plane one [0]",
       setting(options.field_like)},
      {"temperature", Kind::not_negative, "K", "In K [300]", setting(options.temperature)},
      {"direction", Kind::vector, "X Y Z", "At the start [against the easy axis]",
       setting(options.direction)},
      {"current", Kind::number, "J", "In A/m^2 [0]", setting(options.current)},
      {"pulse", Kind::not_negative, "T", "Its flat top, in s [1, a steady current]",
       setting(options.pulse)},
      {"currents", Kind::rows, "FIRST LAST N", "Sweep the current",
       sweep_setting(options.currents)},
      {"pulses", Kind::rows, "FIRST LAST N", "Sweep the pulse", sweep_setting(options.pulses)},
      {"realizations", Kind::count, "N", "For each pair of a sweep [100]",
       setting(options.realizations)},
      {"delay", Kind::not_negative, "T", "Before a pulse [2 relaxation times; 0 if cold or steady]",
       setting(options.delay)},
      {"rise", Kind::not_negative, "T", "[0]", setting(options.rise)},
      {"fall", Kind::not_negative, "T", "[0]", setting(options.fall)},
      {"settle", Kind::not_negative, "T",
       "From the longest pulse to the run's end [3 relaxation times]", setting(options.settle)}};
}

ParticleSet make_spins(Start& start, const Magnet& magnet, const Pulses& pulses) {
  if (start.is_given()) {
    require_directions(start);
  } else if (pulses.cells() > 1 && !start.has("count")) {
    start.count(pulses.cells() * static_cast<std::size_t>(start.number("realizations", 100)));
  } else {
    start.count(1000);
  }
  ParticleSet spins = start.make_set({{"current"}, {"pulse"}, {"side", {1, DType::int8}}});
  pulses.assign(start, spins);
  if (start.is_restart()) return spins;
  const Vector direction =
      start.is_given() ? Vector() : direction_of(start, "direction", usual_direction(magnet));
  Kernel(spins, kernel_in(magnet.definitions().append(macrospin_cl), "macrospin_start",
                          with(magnet.parameters(), {{"is_given", start.is_given() ? 1 : 0},
                                                     {"direction", direction}})))();
  return spins;
}

Model make_macrospin(Start& start) {
  start.require_dimensions(3, "a macrospin");
  const Magnet magnet(start);
  const Pulses pulses(start);
  const ParticleSet spins = make_spins(start, magnet, pulses);
  const double dt = magnet.time_step(start, largest(spins, "current"));
  const double longest = largest(spins, "pulse");
  const bool ends = longest < steady;
  const double delay =
      start.number("delay", ends && magnet.noise > 0 ? 2 * magnet.relaxation_time() : 0);
  const double rise = start.number("rise", 0);
  const double fall = ends ? start.number("fall", 0) : 0;

  // Steps are only noted, and taken together: a launch for each would cost more than a small
  // ensemble.
  const auto noted = std::make_shared<std::vector<double>>();
  const auto first_step = std::make_shared<std::int64_t>();
  const auto note_step = [=] {
    const Clock& clock = state_of(spins).clock;
    if (noted->empty()) *first_step = clock.step;
    const double time = clock.time + clock.dt / 2 - delay;
    // An edge takes at least a step, which keeps the pulse's area wherever it falls.
    const double risen = std::clamp(0.5 + (time - rise / 2) / std::max(rise, dt), 0.0, 1.0);
    noted->insert(noted->end(), {time - rise - fall / 2, magnet.turning() * clock.dt,
                                 std::sqrt(magnet.noise / clock.dt), risen});
  };
  const algo::AnyArray schedule(start.queue().context(), {spins.dtype(), 4}, watched_steps);
  const Kernel turn(spins,
                    kernel_in(magnet.definitions().append(macrospin_cl), "macrospin",
                              with(magnet.parameters(), {{"schedule", schedule},
                                                         {"steps", 0},
                                                         {"first_step", 0},
                                                         {"fall_rate", 1 / std::max(fall, dt)}})));

  Model model{
      spins, start.extent(cube(1)), fixed_step(dt), note_step,
      Measures(spins,
               {{"magnetisation", Measure::vector_mean, "widen(position[i])"},
                {"easy_squared", Measure::mean, "(wide)rl_square(dot3(position[i], p.easy_axis))"},
                {"switched", Measure::mean, std::string("(wide)(") + switched + ")"}},
               magnet.parameters())};
  model.catch_up = [=] {
    const std::vector<double> steps = std::exchange(*noted, {});
    if (steps.empty()) return;
    upload(spins.queue(), schedule.slice(0, steps.size() / 4), 4, steps);
    turn({{"steps", std::ssize(steps) / 4}, {"first_step", *first_step}});
  };
  model.checks.begin = [=] {
    const double current = largest(spins, "current");
    if (dt * magnet.pace(current) <= widest_turn) return;
    throw AccuracyError(fmt::format(
        "a dt of {:.2g} is far too long for the current of {:g} that was assigned; give that in "
        "the input, or a dt of {:.2g}",
        dt, current, 0.05 / magnet.pace(current)));
  };
  if (pulses.cells() > 1)
    model.diagram = [=] { return pulses.diagram(spins, switched, magnet.parameters()); };
  if (ends) {
    const double settle = start.number("settle", 3 * magnet.relaxation_time());
    model.end_time = dt * std::ceil((delay + rise + longest + fall + settle) / dt);
  }
  return model;
}

}  // namespace

const ModelType& macrospin_type() {
  static const ModelType type{"macrospin",
                              "Magnets under spin torque and thermal noise",
                              {"perpendicular", "in-plane"},
                              own_options(MacrospinOptions()),
                              make_macrospin,
                              nullptr,
                              true};
  return type;
}

}  // namespace detail

Simulation macrospin(const compute::Queue& queue, const Setup& setup,
                     const MacrospinOptions& options) {
  return detail::make_simulation(queue, detail::macrospin_type(), setup,
                                 detail::own_options(options));
}

}  // namespace ringlet::particles
