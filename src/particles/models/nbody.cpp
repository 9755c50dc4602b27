#include "ringlet/particles/nbody.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "particles/models/all_pairs.hpp"
#include "particles/models/models.hpp"
#include "particles/models/nbody_scenes.hpp"
#include "particles/run/measures.hpp"
#include "particles/set/box.hpp"

namespace ringlet::particles {
namespace detail {
namespace {

constexpr std::string_view nbody_cl =
#include "nbody.cl.inc"
    ;

/// The power of two that brings `size` near 1. It changes no digit of a result.
double scale_of(double size) {
  return size > 0 ? std::ldexp(1.0, -std::ilogb(size)) : 1;
}

double total_mass(const Snapshot& bodies) {
  const Values& positions = bodies.at("position");
  const auto masses = bodies.find("mass");
  if (masses != bodies.end())
    return std::reduce(masses->second.numbers.begin(), masses->second.numbers.end());
  const std::size_t count = positions.numbers.size() / positions.components;
  return static_cast<double>(count);
}

GravityScene defaults_for_given(Start& start, double constant) {
  start.dimensions(3);
  start.require("mass", "be 0 or more", [](std::size_t, double mass) { return mass >= 0; });
  const Values& positions = start.particles().at("position");
  const double size = norm(lengths_of(bounds_of(positions)));
  const double fall = std::sqrt(size * size * size / (constant * total_mass(start.particles())));
  const double dt = fall > 0 && std::isfinite(fall) ? fall / 1000 : 0.001;
  if (!start.has("dt"))
    start.note(fmt::format("dt is {:g}, which close pairs may find too long", dt));
  return {frame_of(positions), 0, dt};
}

Options own_options(const NBodyOptions& options) {
  return {{"G", Kind::positive, "G", "The gravitational constant [1]", setting(options.G)},
          {"softening", Kind::not_negative, "L", "Plummer's length [0; 0.05 for star clusters]",
           setting(options.softening)}};
}

Model make_nbody(Start& start) {
  const double constant = start.number("G", 1);
  const GravityScene usual =
      start.is_given() ? defaults_for_given(start, constant) : make_gravity_scene(start, constant);
  const double softening = start.number("softening", usual.softening);
  const double length_scale = scale_of(norm(lengths_of(usual.box)) + softening);
  const double mass_scale = scale_of(total_mass(start.particles()));
  const ParticleSet particles =
      start.make_set({{"velocity", {start.dimensions(3)}}, {"mass", {}, 1}});

  const auto pairs = std::make_shared<AllPairs>(particles, softening * length_scale);
  const Kernel drift(particles, kernel_in(nbody_cl, "nbody_drift",
                                          {{"bodies", pairs->bodies()},
                                           {"share", 0.5},
                                           {"length_scale", length_scale},
                                           {"mass_scale", mass_scale}}));
  const Kernel kick(
      particles,
      kernel_in(nbody_cl, "nbody_kick",
                {{"sums", pairs->sums()},
                 {"slices", 1},
                 {"acceleration_scale", constant / mass_scale * length_scale * length_scale}}));
  const auto step = [=] {
    drift();
    kick({{"slices", pairs->sum(AllPairs::acceleration)}});
  };

  std::vector<Measure> measures = motion_measures();
  measures.push_back({"angular_momentum", Measure::axial_sum,
                      "(wide)mass[i] * cross(widen(position[i]), widen(velocity[i]))"});
  measures.push_back(
      {"potential_energy", Measure::sum, "(wide)mass[i] * total_of(&sums[i], p.slices, n).x"});
  const Measures sums(particles, measures, {{"sums", pairs->sums()}, {"slices", 1}},
                      preamble_of(nbody_cl));
  const auto observe = [=] {
    drift({{"share", 0.0}});
    Observables all = sums({{"slices", pairs->sum(AllPairs::potential)}});
    all["potential_energy"][0] *= -constant / mass_scale * length_scale / 2;
    all["total_energy"] = {all["kinetic_energy"][0] + all["potential_energy"][0]};
    return all;
  };
  return {particles, start.extent(usual.box), fixed_step(start.number("dt", usual.dt)), step,
          observe};
}

}  // namespace

const ModelType& nbody_type() {
  static const ModelType type{"nbody",
                              "Gravity between all pairs",
                              {"plummer", "figure-eight", "collision"},
                              own_options(NBodyOptions()),
                              make_nbody};
  return type;
}

}  // namespace detail

Simulation nbody(const compute::Queue& queue, const Setup& setup, const NBodyOptions& options) {
  return detail::make_simulation(queue, detail::nbody_type(), setup, detail::own_options(options));
}

}  // namespace ringlet::particles
