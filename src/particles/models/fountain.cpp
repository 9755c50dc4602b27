#include "ringlet/particles/fountain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "particles/models/models.hpp"
#include "particles/run/measures.hpp"
#include "particles/run/start.hpp"
#include "particles/set/box.hpp"
#include "particles/set/transfer.hpp"

namespace ringlet::particles {
namespace detail {
namespace {

constexpr std::string_view source =
#include "fountain.cl.inc"
    ;

constexpr std::size_t emitter_numbers = 10;
constexpr double degree = std::numbers::pi / 180;

std::vector<double> flattened(const std::vector<Emitter>& emitters) {
  std::vector<double> numbers;
  for (const auto& [x, v, spread, rgb] : emitters) {
    numbers.insert(numbers.end(),
                   {x[0], x[1], x[2], v[0], v[1], v[2], spread, rgb[0], rgb[1], rgb[2]});
  }
  return numbers;
}

std::vector<Emitter> emitters_in(const std::vector<double>& numbers, std::size_t dimensions) {
  if (numbers.size() % emitter_numbers != 0) {
    throw ArgumentError(fmt::format(
        "an emitter has 10 numbers, X Y Z VX VY VZ SPREAD R G B, not {}", numbers.size()));
  }
  std::vector<Emitter> emitters;
  for (std::size_t first = 0; first < numbers.size(); first += emitter_numbers) {
    const double* n = &numbers[first];
    if (n[6] < 0 || n[6] > 180 || std::min({n[7], n[8], n[9]}) < 0 ||
        std::max({n[7], n[8], n[9]}) > 1) {
      throw ArgumentError("an emitter's spread must be from 0 to 180, and its colour from 0 to 1");
    }
    if (dimensions == 2 && (n[2] != 0 || n[5] != 0)) {
      throw ArgumentError("in two dimensions, an emitter's z and vz must be 0");
    }
    emitters.push_back({{n[0], n[1], n[2]}, {n[3], n[4], n[5]}, n[6], {n[7], n[8], n[9]}});
  }
  return emitters;
}

std::vector<Emitter> scene_emitters(const std::string& scene, std::size_t dimensions) {
  const auto upright = [&](double x, double y, double height) {
    return dimensions == 2 ? Vector{x, height, 0} : Vector{x, y, height};
  };
  std::vector<Emitter> emitters{{{}, upright(0, 0, 9), 9, {0.35, 0.65, 1}}};
  if (scene != "jets") return emitters;
  const std::array<Vector, 3> colours{{{1, 0.45, 0.15}, {0.3, 1, 0.55}, {1, 0.35, 0.7}}};
  for (std::size_t k = 0; k < 6; ++k) {
    const double x = std::cos(60 * degree * static_cast<double>(k));
    const double y = std::sin(60 * degree * static_cast<double>(k));
    emitters.push_back(
        {upright(3 * x, 3 * y, 0), upright(-1.6 * x, -1.6 * y, 6.5), 3, colours.at(k % 3)});
  }
  return emitters;
}

/// Points along the outermost flights.
Values flights_of(const std::vector<Emitter>& emitters, const Vector& gravity, double lifetime,
                  std::size_t dimensions, bool has_floor) {
  Values points{dimensions};
  for (const Emitter& emitter : emitters) {
    const double sideways =
        norm(emitter.velocity) * std::sin(std::min(emitter.spread, 90.0) * degree);
    for (int sample = -16; sample <= 16; ++sample) {
      const double t = lifetime * std::abs(sample) / 16;
      for (std::size_t axis = 0; axis < dimensions; ++axis) {
        const bool is_height = axis + 1 == dimensions;
        const double v =
            emitter.velocity.at(axis) + (is_height ? 0 : std::copysign(sideways, sample));
        const double x = emitter.position.at(axis) + t * (v + t / 2 * gravity.at(axis));
        points.numbers.push_back(has_floor && is_height ? std::max(x, 0.0) : x);
      }
    }
  }
  return points;
}

Options own_options(const FountainOptions& options) {
  return {
      {"emitters", Kind::rows, "X Y Z VX VY VZ SPREAD R G B",
       "One or more, with the cone's half-angle in degrees", setting(flattened(options.emitters))},
      {"gravity", Kind::vector, "X Y [Z]", "[9.81 down the last axis]", setting(options.gravity)},
      {"lifetime", Kind::positive, "T", "Until a particle is emitted again [1.8]",
       setting(options.lifetime)},
      {"bounce", Kind::fraction, "F", "A floor at height 0 returns this share of a fall [no floor]",
       setting(options.bounce)}};
}

Model make_fountain(Start& start) {
  const std::size_t dimensions = start.dimensions(3);
  const std::string scene = start.scene();
  start.count(100'000);
  const std::vector<Emitter> emitters = emitters_in(
      start.numbers("emitters", flattened(scene_emitters(scene, dimensions))), dimensions);
  const Vector gravity = start.vector("gravity", downward(9.81, dimensions));
  const double lifetime = start.number("lifetime", 1.8);
  const std::optional<double> bounce =
      scene == "jets" ? start.number("bounce", 0.45) : start.number("bounce");
  Values shown = flights_of(emitters, gravity, lifetime, dimensions, bounce.has_value());
  if (start.is_given()) {
    const std::vector<double>& given = start.particles().at("position").numbers;
    shown.numbers.insert(shown.numbers.end(), given.begin(), given.end());
  }

  const ParticleSet particles = start.make_set({{"velocity", {dimensions}},
                                                {"age"},
                                                {"generation", {1, DType::uint32}},
                                                {"colour", {4, DType::uint8}}});
  std::vector<double> table;
  for (const auto& [x, v, spread, rgb] : emitters) {
    table.insert(table.end(), {x[0], x[1], x[2], 0, v[0], v[1], v[2], 0, rgb[0], rgb[1], rgb[2],
                               1 - std::cos(spread * degree)});
  }
  const Parameters parameters{
      {"emitters", upload_new(start.queue(), {particles.dtype(), 4}, table)},
      {"emitter_count", std::ssize(emitters)},
      {"lifetime", lifetime},
      {"gravity", gravity},
      {"up", downward(-1, dimensions)},
      {"bounce", bounce.value_or(-1)},
      {"waiting", start.is_given() ? 0 : 1}};
  if (!start.particles().contains("colour")) {
    Kernel(particles, kernel_in(source, "fountain_start", parameters))();
  }
  return {particles, start.extent(frame_of(shown)), fixed_step(start.number("dt", 1.0 / 60)),
          Kernel(particles, kernel_in(source, "fountain", parameters)),
          Measures(particles, {{"in_flight", Measure::sum, "(wide)(age[i] >= 0)"},
                               {"emitted", Measure::sum, "(wide)generation[i]"}})};
}

}  // namespace

const ModelType& fountain_type() {
  static const ModelType type{"fountain",
                              "Emitters, gravity and a lifetime",
                              {"fountain", "jets"},
                              own_options(FountainOptions()),
                              make_fountain};
  return type;
}

}  // namespace detail

Simulation fountain(const compute::Queue& queue, const Setup& setup,
                    const FountainOptions& options) {
  return detail::make_simulation(queue, detail::fountain_type(), setup,
                                 detail::own_options(options));
}

}  // namespace ringlet::particles
