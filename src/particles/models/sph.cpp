#include "ringlet/particles/sph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "particles/models/models.hpp"
#include "particles/models/sph_scenes.hpp"
#include "particles/run/measures.hpp"
#include "particles/set/binding.hpp"
#include "particles/set/box.hpp"
#include "particles/set/transfer.hpp"
#include "ringlet/algo/reduce.hpp"

namespace ringlet::particles {
namespace detail {
namespace {

constexpr std::string_view sph_cl =
#include "sph.cl.inc"
    ;

struct Fluid {
  std::size_t dimensions;
  double density;
  Tank tank;
  double h;
  Vector gravity;
  Vector held;  ///< The part of gravity that walls can bear.
  double sound_speed;

  double stiffness() const { return density * sound_speed * sound_speed / 7; }
};

/// Ten times the greatest speed to expect, which keeps the density within about 1%.
double usual_sound_speed(const Snapshot& particles, const Fluid& fluid) {
  const Box around = bounds_of(particles.at("position"), fluid.tank.spacing / 2);
  const Box& box = fluid.tank.box;
  double squared = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double g = fluid.gravity.at(axis);
    squared +=
        2 * g *
        (g < 0 ? box.low.at(axis) - around.high.at(axis) : box.high.at(axis) - around.low.at(axis));
  }
  if (const auto found = particles.find("velocity"); found != particles.end()) {
    const Box range = bounds_of(found->second);
    squared += std::pow(std::max(norm(range.low), norm(range.high)), 2);
  }
  return 10 * std::sqrt(squared);
}

Fluid fluid_of(Start& start) {
  Fluid fluid{.density = start.number("density", 1000)};
  fluid.tank = start.is_given() ? tank_of_given(start, fluid.density) : make_fluid_scene(start);
  if (!start.is_given()) start.record("spacing", fluid.tank.spacing);
  fluid.dimensions = start.dimensions(3);
  start.require_resolution(fluid.tank.box, fluid.tank.spacing, "a spacing");
  fluid.h = start.number("smoothing", 1.5) * fluid.tank.spacing;
  fluid.held = fluid.gravity = start.vector("gravity", downward(9.81, fluid.dimensions));
  for (std::size_t axis = 0; axis < fluid.dimensions; ++axis) {
    if (fluid.tank.box.periodic.at(axis)) fluid.held.at(axis) = 0;
    if (lengths_of(fluid.tank.box).at(axis) >= 4 * fluid.h * (1 - 1e-9)) continue;
    throw ArgumentError(fmt::format(
        "the box is {:g} long along {}, and must be at least {:g}, twice the reach of particles "
        "{:g} apart",
        lengths_of(fluid.tank.box).at(axis), "xyz"[axis], 4 * fluid.h, fluid.tank.spacing));
  }
  fluid.sound_speed = start.number("sound_speed", usual_sound_speed(start.particles(), fluid));
  if (!(fluid.sound_speed > 0))
    throw ArgumentError("with no gravity and no motion, give a sound_speed");
  return fluid;
}

/// Without a density, particles get it from their pressure, and that from the weight on them.
void derive_density(Start& start, const Fluid& fluid) {
  Snapshot& particles = start.particles();
  if (particles.contains("density")) return;
  if (!particles.contains("pressure")) {
    Values& pressures = particles["pressure"] = {1, depths_in(fluid.tank, particles, fluid.held)};
    for (double& pressure : pressures.numbers) pressure *= fluid.density * norm(fluid.held);
  }
  start.require("pressure", fmt::format("be above {:g}", -fluid.stiffness()),
                [&](std::size_t, double pressure) { return pressure > -fluid.stiffness(); });
  Values& densities = particles["density"] = particles.at("pressure");
  for (double& value : densities.numbers) {
    value = fluid.density * std::pow(1 + value / fluid.stiffness(), 1.0 / 7);
  }
}

/// Particles that lie much closer than their mass allows make no fluid of that density.
void require_spacing(const Start& start, const Kernel& measure, const ParticleSet& particles,
                     const algo::AnyArray& results, double spacing) {
  measure();
  const std::vector<double> lanes =
      read_doubles(particles.queue(), results.slice(0, particles.size()));
  std::vector<double> filled;
  for (std::size_t k = 0; k < lanes.size(); k += 4) {
    if (lanes[k] > 0) filled.push_back(lanes[k]);
  }
  if (filled.empty()) return;
  std::ranges::sort(filled);
  const double median = filled[filled.size() / 2];
  if (median < 2) return;
  start.refuse(fmt::format(
      "its particles are {:.2g} times as dense as their mass, or a spacing of {:g}, allows; check "
      "the spacing, the mass and their units",
      median, spacing));
}

Checks compression_checks(const ParticleSet& particles, const Fluid& fluid) {
  const Measures sums(
      particles,
      {{"error", Measure::sum, "solid[i] ? 0 : (wide)fabs(density[i] / p.density - 1)"},
       {"fluid", Measure::sum, "(wide)!solid[i]"}},
      {{"density", fluid.density}});
  const auto test = [=] {
    const Observables all = sums();
    const double error = all.at("error")[0] / all.at("fluid")[0];
    if (!(error > 0.05)) return;
    throw AccuracyError(fmt::format(
        "sph's density is off by {:.0f}% on average at step {}, too much for a liquid; give a "
        "sound_speed well above {:.3g}, ten times the greatest speed",
        100 * error, state_of(particles).clock.step, fluid.sound_speed));
  };
  return {.test = test};
}

Options own_options(const SphOptions& options) {
  return {
      {"spacing", Kind::positive, "L", "Of an input's particles at rest [from their mass]",
       setting(options.spacing)},
      {"smoothing", Kind::positive, "F", "h in spacings; particles reach 2h [1.5]",
       setting(options.smoothing)},
      {"density", Kind::positive, "RHO", "At rest [1000]", setting(options.density)},
      {"sound_speed", Kind::positive, "C", "[10 times the speed of a fall to the floor]",
       setting(options.sound_speed)},
      {"gravity", Kind::vector, "X Y [Z]", "[9.81 down the last axis]", setting(options.gravity)},
      {"viscosity", Kind::not_negative, "NU", "Kinematic [0]", setting(options.viscosity)},
      {"artificial_viscosity", Kind::not_negative, "ALPHA", "Monaghan's [0.125]",
       setting(options.artificial_viscosity)},
      {"slip", Kind::fraction, "F", "0 for walls that hold the fluid, 1 for smooth ones [0]",
       setting(options.slip)},
      {"drag", Kind::not_negative, "RATE", "Slows all motion, to let a fluid settle [0]",
       setting(options.drag)},
      {"density_diffusion", Kind::fraction, "DELTA", "[0.1]", setting(options.density_diffusion)},
      {"xsph", Kind::fraction, "EPSILON", "How far particles move with their neighbours [0.1]",
       setting(options.xsph)},
      {"cfl", Kind::positive, "F", "Of the adaptive step, which dt turns off [0.5]",
       setting(options.cfl)}};
}

Model make_sph(Start& start) {
  const Fluid fluid = fluid_of(start);
  derive_density(start, fluid);
  const double h = fluid.h;
  const double c = fluid.sound_speed;
  const auto axes = static_cast<double>(fluid.dimensions);
  const ParticleSet particles =
      start.make_set({{"velocity", {fluid.dimensions}},
                      {"mass", {}, fluid.density * std::pow(fluid.tank.spacing, axes)},
                      {"density", {}, fluid.density},
                      {"pressure"},
                      {"solid", {1, DType::uint8}}});
  const double viscosity = start.number("viscosity", 0);
  const double alpha = start.number("artificial_viscosity", 0.125);
  const double delta = start.number("density_diffusion", 0.1);
  const std::optional<double> dt = start.number("dt");
  const double cfl = dt ? 1 : start.number("cfl", 0.5);
  const double peak = (axes == 2 ? 7.0 / 4 : 21.0 / 16) / (std::numbers::pi * std::pow(h, axes));
  // Of the kernel's weight round a particle at the flat surface of a thick solid.
  const double surface_share = (1 + 0.75 * fluid.tank.spacing / h) / 2;
  const double diffusivity = std::max(viscosity + alpha * c * h / (2 * axes + 4), delta * c * h);
  const double longest_step = h * h / (8 * diffusivity);

  const algo::AnyArray accelerations = scratch_for(particles, {particles.dtype(), 4});
  const Parameters parameters =
      with(parameters_of(fluid.tank.box), {{"motion", scratch_for(particles, accelerations.type())},
                                           {"acceleration", accelerations},
                                           {"density", fluid.density},
                                           {"stiffness", fluid.stiffness()},
                                           {"sound_speed", c},
                                           {"gravity", fluid.gravity},
                                           {"weight", scaled(fluid.held, fluid.density)},
                                           {"inverse_reach", 1 / (2 * h)},
                                           {"core_squared", 0.01 * h * h},
                                           {"peak", peak},
                                           {"inverse_spacing", 1 / fluid.tank.spacing},
                                           {"surface_mass", fluid.density * surface_share / peak},
                                           {"slope", -5 * peak / (h * h)},
                                           {"damping", alpha * c * h * fluid.density},
                                           {"friction", 2 * viscosity * fluid.density},
                                           {"diffusion", 2 * delta * h / (c * fluid.density)},
                                           {"slip", start.number("slip", 0)},
                                           {"drag", start.number("drag", 0)},
                                           {"xsph", start.number("xsph", 0.1)},
                                           {"sound_rate", 1 / (cfl * h)},
                                           {"force_rate_squared", 4 / (cfl * cfl * h)},
                                           {"kick", 0.0}});
  const Neighbours neighbours(particles, fluid.tank.box, 2 * h);
  const auto kernel = [=](const char* name) {
    return Kernel(neighbours, kernel_in(sph_cl, name, parameters));
  };
  const Kernel gather = kernel("sph_gather");
  if (!start.is_restart()) {
    neighbours.update();
    gather();
  }
  if (start.is_given() && !start.is_restart()) {
    require_spacing(start, kernel("sph_filling"), particles, accelerations, fluid.tank.spacing);
  }

  const algo::AnyArray fastest(start.queue().context(), {particles.dtype()}, 1);
  const algo::AnyReducer find_fastest(
      start.queue(), fastest.type(),
      {.arguments = fmt::format("const {}* acceleration", accelerations.type().name()),
       .input = "acceleration[i].w",
       .op = algo::Operator::max(),
       .name = "sph_step"});
  const auto last_dt = std::make_shared<double>();
  const auto find_forces = [=, forces = kernel("sph_forces")] {
    neighbours.update();
    gather();
    forces();
  };
  const auto begin_step = [=] {
    *last_dt = state_of(particles).clock.dt;
    find_forces();
    if (dt) return *dt;
    find_fastest.into(fastest, algo::Count{particles.size()}, accelerations);
    const double rate = read_doubles(particles.queue(), fastest).front();
    return std::min(1 / std::max(rate, c / (cfl * h)), longest_step);
  };
  const auto finish_step = [=, kick = kernel("sph_kick"), drift = kernel("sph_drift")] {
    kick({{"kick", (*last_dt + state_of(particles).clock.dt) / 2}});
    drift();
  };

  std::vector<Measure> measures = motion_measures();
  measures.push_back({"potential_energy", Measure::sum,
                      "solid[i] ? 0 : -(wide)mass[i] * dot3(p.gravity, position[i] - p.low)"});
  measures.push_back({"density_error", Measure::mean, "(wide)fabs(density[i] / p.density - 1)"});
  measures.push_back({"neighbours", Measure::mean, "(wide)acceleration[i].w"});
  const auto observe = [=, sums = Measures(particles, measures, parameters)] {
    // The next step would sort them the same way, so looking changes nothing.
    neighbours.update();
    kernel("sph_count")();
    return sums();
  };
  Model model{particles, fluid.tank.box, begin_step, finish_step, observe};
  model.checks = compression_checks(particles, fluid);
  model.force_share = "!solid[i]";
  model.refresh = find_forces;
  return model;
}

}  // namespace

const ModelType& sph_type() {
  static const ModelType type{"sph",
                              "A weakly compressible fluid",
                              {"dam-break", "pillar", "column"},
                              own_options(SphOptions()),
                              make_sph,
                              nullptr,
                              true};
  return type;
}

}  // namespace detail

Simulation sph(const compute::Queue& queue, const Setup& setup, const SphOptions& options) {
  return detail::make_simulation(queue, detail::sph_type(), setup, detail::own_options(options));
}

}  // namespace ringlet::particles
