#include "particles/models/sph_scenes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "particles/set/box.hpp"

namespace ringlet::particles::detail {
namespace {

/// Fills a block with a lattice that lies half a spacing from the origin.
void add_block(Snapshot& particles, const Box& block, double spacing, bool solid) {
  Values& positions = particles["position"];
  std::array<long, 3> first{};
  std::array<long, 3> end{1, 1, 1};
  for (std::size_t axis = 0; axis < positions.components; ++axis) {
    first.at(axis) = std::lround(block.low.at(axis) / spacing);
    end.at(axis) = std::lround(block.high.at(axis) / spacing);
  }
  for (long z = first[2]; z < end[2]; ++z) {
    for (long y = first[1]; y < end[1]; ++y) {
      for (long x = first[0]; x < end[0]; ++x) {
        const std::array place{x, y, z};
        for (std::size_t axis = 0; axis < positions.components; ++axis) {
          positions.numbers.push_back((static_cast<double>(place.at(axis)) + 0.5) * spacing);
        }
        particles["solid"].numbers.push_back(solid ? 1 : 0);
      }
    }
  }
}

}  // namespace

Tank make_fluid_scene(Start& start) {
  const std::string scene = start.scene();
  const std::size_t dimensions = start.dimensions(3);
  // Length, depth and height, of which a plane has no depth.
  const auto upright = [&](double x, double y, double height) {
    return dimensions == 2 ? Vector{x, height, 0} : Vector{x, y, height};
  };
  const auto count = static_cast<double>(start.count(dimensions == 2 ? 5000 : 16000));
  const double across =
      std::max(std::round(std::pow(count / 2, 1 / static_cast<double>(dimensions))), 1.0);
  const double spacing = 1 / across;
  Snapshot& particles = start.particles();
  particles["position"].components = dimensions;
  add_block(particles, {{}, upright(1, 1, 2)}, spacing, false);
  if (scene == "pillar") {
    add_block(particles, {upright(2.4, 0.35, 0), upright(2.7, 0.65, dimensions == 2 ? 0.4 : 1.2)},
              spacing, true);
  }
  const Box box = start.box({{}, upright(scene == "column" ? 1 : 4, 1, 3)});
  const Box needed = bounds_of(particles["position"]);
  for (std::size_t axis = 0; axis < dimensions; ++axis) {
    if (box.low.at(axis) < needed.low.at(axis) && box.high.at(axis) > needed.high.at(axis))
      continue;
    throw ArgumentError(
        fmt::format("the box must hold the scene, which reaches from 0 to {:g} along {}",
                    needed.high.at(axis) + spacing / 2, "xyz"[axis]));
  }
  return {box, spacing};
}

Tank tank_of_given(Start& start, double density) {
  const std::size_t dimensions = start.dimensions(3);
  const Snapshot& particles = start.particles();
  for (const char* name : {"mass", "density"}) {
    start.require(name, "be above 0", [](std::size_t, double value) { return value > 0; });
  }
  double spacing = 0;
  if (!start.has("spacing")) {
    if (!particles.contains("mass")) start.refuse("has no mass; give the particles' spacing");
    const double heaviest = std::ranges::max(particles.at("mass").numbers);
    spacing = std::pow(heaviest / density, 1 / static_cast<double>(dimensions));
  }
  spacing = start.number("spacing", spacing);

  Box snug = bounds_of(particles.at("position"), spacing / 2);
  snug.high.at(dimensions - 1) += lengths_of(snug).at(dimensions - 1);
  const Box box =
      start.box(snug, "without a box, the walls enclose the particles at twice their height");
  start.require_inside(box);
  return {box, spacing};
}

std::vector<double> depths_in(const Tank& tank, const Snapshot& particles, const Vector& gravity) {
  const auto& [axes, x] = particles.at("position");
  std::vector<double> depths(x.size() / axes);
  if (std::ranges::count(gravity, 0) != 2) return depths;
  const auto up =
      static_cast<std::size_t>(std::ranges::find_if(gravity, std::identity()) - gravity.begin());
  const double floor = gravity.at(up) < 0 ? tank.box.low.at(up) : tank.box.high.at(up);

  // Columns two spacings wide, each from the floor upwards.
  std::vector<std::tuple<double, double, std::size_t>> sorted(depths.size());
  for (std::size_t k = 0; k < sorted.size(); ++k) {
    double column = 0;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const double across = (x[k * axes + axis] - tank.box.low.at(axis)) / tank.spacing;
      if (axis != up) column = 0x1p24 * column + std::floor(across / 2 + 0.1);
    }
    sorted[k] = {column, std::abs(x[k * axes + up] - floor), k};
  }
  std::ranges::sort(sorted);

  const auto solid = particles.find("solid");
  for (auto first = sorted.begin(); first != sorted.end();) {
    const double column = std::get<0>(*first);
    const auto end =
        std::find_if(first, sorted.end(), [&](auto row) { return std::get<0>(row) != column; });
    double reached = 0;
    double surface = 0;
    for (const auto& [same, height, k] : std::span(first, end)) {
      if (height > reached + 1.6 * tank.spacing) break;
      reached = height;
      if (solid == particles.end() || solid->second.numbers.at(k) == 0) {
        surface = height + tank.spacing / 2;
      }
    }
    for (const auto& [same, height, k] : std::span(first, end)) {
      depths[k] = std::max(surface - height, 0.0);
    }
    first = end;
  }
  return depths;
}

}  // namespace ringlet::particles::detail
