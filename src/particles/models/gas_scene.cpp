#include "particles/models/gas_scene.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "particles/models/hard_spheres.hpp"
#include "particles/set/box.hpp"

namespace ringlet::particles::detail {
namespace {

/// The black squares of a chessboard: face-centred cubic, or in a plane nearly hexagonal.
struct Lattice {
  Lattice(const Vector& lengths, std::size_t dimensions, std::size_t count) {
    for (std::size_t axis = 0; axis < dimensions; ++axis) cells.at(axis) = 2;
    for (;;) {
      for (std::size_t axis = 0; axis < dimensions; ++axis) {
        widths.at(axis) = lengths.at(axis) / static_cast<double>(cells.at(axis));
      }
      if (sites() >= count) break;
      const Vector slack{widths[0], widths[1] / (dimensions == 2 ? std::numbers::sqrt3 : 1),
                         widths[2]};
      cells.at(std::ranges::max_element(slack) - slack.begin()) += 2;
    }
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
      const double across = std::hypot(widths.at(axis), widths.at((axis + 1) % dimensions));
      nearest = std::min({nearest, 2 * widths.at(axis), across});
    }
  }

  std::size_t sites() const { return cells[0] * cells[1] * cells[2] / 2; }

  /// In widths.
  Vector site(std::size_t number) const {
    const std::size_t row = 2 * number / cells[0];
    const std::size_t y = row % cells[1];
    const std::size_t z = row / cells[1];
    return {static_cast<double>(2 * number % cells[0] + (y + z) % 2) + 0.5,
            static_cast<double>(y) + 0.5, static_cast<double>(z) + 0.5};
  }

  std::array<std::size_t, 3> cells{1, 1, 1};
  Vector widths{};
  double nearest = INFINITY;
};

Vessel vessel_for(Start& start, std::size_t count, std::size_t dimensions) {
  const bool has_box = start.has("box");
  const double root = 1 / static_cast<double>(dimensions);
  const double packing = has_box && start.has("diameter") ? 1 : start.number("packing", 0.2);
  if (packing == 0) throw ArgumentError("packing must be above 0");
  const double side =
      std::pow(static_cast<double>(count) * sphere_volume(1, dimensions) / packing, root);
  const double edge = has_box ? 1 : side * start.number("diameter", 1);
  const Box box = start.box({{}, {edge, edge, edge}, {true, true, true}});
  return {box, start.number("diameter", std::pow(volume_of(box, dimensions), root) / side)};
}

}  // namespace

double volume_of(const Box& box, std::size_t dimensions) {
  const Vector lengths = lengths_of(box);
  return lengths[0] * lengths[1] * (dimensions == 3 ? lengths[2] : 1);
}

double sphere_volume(double diameter, std::size_t dimensions) {
  return std::numbers::pi * diameter * diameter * (dimensions == 3 ? diameter / 6 : 0.25);
}

Vessel make_gas_scene(Start& start) {
  start.scene();
  const std::size_t dimensions = start.dimensions(3);
  const std::size_t count = start.count(4000);
  const Vessel vessel = vessel_for(start, count, dimensions);
  const Box room = room_for_centres(vessel.box, vessel.diameter, dimensions);
  const Lattice lattice(lengths_of(room), dimensions, count);
  if (lattice.nearest < vessel.diameter) {
    throw ArgumentError(fmt::format(
        "{} spheres do not fit on a lattice in this box; give a lower packing or another count",
        count));
  }
  Values& positions = start.particles()["position"] = {dimensions};
  const double leeway = (lattice.nearest - vessel.diameter) / 2;
  for (std::size_t k = 0; k < count; ++k) {
    const Vector site = lattice.site(k * lattice.sites() / count);
    const Vector shift = start.random_direction(leeway * std::cbrt(start.uniform()));
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
      const double x = room.low.at(axis) + site.at(axis) * lattice.widths.at(axis) + shift.at(axis);
      positions.numbers.push_back(std::clamp(x, room.low.at(axis), room.high.at(axis)));
    }
  }
  return vessel;
}

}  // namespace ringlet::particles::detail
