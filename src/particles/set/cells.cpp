#include "particles/set/cells.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "particles/set/binding.hpp"
#include "particles/set/box.hpp"

namespace ringlet::particles {
namespace detail {
namespace {

constexpr std::string_view search_source =
#include "cells.cl.inc"
    ;

constexpr std::string_view hash_body = R"(
  real4 x = position[i];
  if (RL_PERIODIC_X || RL_PERIODIC_Y || RL_PERIODIC_Z) {
    position[i] = x = wrapped4(x, p.low, p.high, p.periodic);
  }
  const int4 slot = rl_slot(&p, x);
  keys[i] = (slot.z * (int)p.rl_table_y + slot.y) * (int)p.rl_table_x + slot.x;
  order[i] = i;
)";

// A running maximum then carries each end over the empty slots behind it.
constexpr std::string_view mark_ends_body =
    "if (i + 1 == n || keys[i] != keys[i + 1]) starts[keys[i] + 1] = i + 1;";

double checked_radius(const Box& box, double radius, DType dtype) {
  const double least = dtype == DType::float32 ? 1e-18 : 1e-150;
  if (!(radius >= least && radius <= 1 / least)) {
    throw ArgumentError(
        fmt::format("the radius of a neighbour search must be from {} to {}, not {}", least,
                    1 / least, radius));
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (!box.periodic.at(axis) || lengths_of(box).at(axis) >= 2 * radius) continue;
    throw ArgumentError(fmt::format(
        "particles reach {:g}, which is more than half of the box's period of {:g} along {}",
        radius, lengths_of(box).at(axis), "xyz"[axis]));
  }
  return radius;
}

}  // namespace

CellGrid::CellGrid(const Box& box, double radius, DType dtype, std::size_t most_slots) {
  const double epsilon = dtype == DType::float32 ? std::numeric_limits<float>::epsilon()
                                                 : std::numeric_limits<double>::epsilon();
  const Vector lengths = lengths_of(box);
  std::array<std::size_t, 3> fitting{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    // Rounding must not put two neighbours two cells apart.
    const double reach = std::abs(box.low.at(axis)) + std::abs(box.high.at(axis)) + radius;
    const double count = lengths.at(axis) / (radius + 8 * epsilon * reach);
    fitting.at(axis) = static_cast<std::size_t>(std::clamp(count, 1.0, 0x1p20));
    // An empty slot at each end spares a walled axis the visits to its far side.
    const bool is_padded = !box.periodic.at(axis) && fitting.at(axis) > 3;
    table.at(axis) = fitting.at(axis) + (is_padded ? 2 : 0);
  }
  while (slots() > most_slots) *std::ranges::max_element(table) /= 2;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    // A period must be a whole number of tables.
    const std::size_t spare = box.periodic.at(axis) ? fitting.at(axis) % table.at(axis) : 0;
    cells.at(axis) = static_cast<double>(fitting.at(axis) - spare);
    inverse_width.at(axis) = cells.at(axis) > 1 ? cells.at(axis) / lengths.at(axis) : 0;
  }
}

Cells::Cells(const ParticleSet& particles, const Box& box, double radius)
    : particles_(particles),
      box_(checked_box(box, particles.dimensions())),
      radius_(checked_radius(box_, radius, particles.dtype())),
      grid_(box_, radius, particles.dtype(),
            std::clamp<std::size_t>(4 * particles.capacity(), 4096, 1 << 30)),
      keys_(particles.queue().context(), particles.capacity()),
      order_(particles.queue().context(), particles.capacity()),
      starts_(particles.queue().context(), grid_.slots() + 1),
      hash_(particles, {.body = std::string(hash_body),
                        .parameters = with(with(parameters(), parameters_of(box_)),
                                           {{"keys", keys_}, {"order", order_}}),
                        .preamble = source(),
                        .name = "neighbours: hash"}),
      sorter_(particles.queue(), keys_.type(), order_.type(), particles.capacity()),
      fill_gaps_(particles.queue(), starts_.size(),
                 {.output = "sums[i] = inclusive;",
                  .op = algo::Operator::max(),
                  .name = "neighbours: ranges"}),
      mark_ends_(particles, {.body = std::string(mark_ends_body),
                             .parameters = {{"keys", keys_}, {"starts", starts_}},
                             .name = "neighbours: ends"}) {}

Parameters Cells::parameters() const {
  const auto table = [&](std::size_t axis) {
    return static_cast<std::int64_t>(grid_.table.at(axis));
  };
  return {{"rl_low", box_.low},
          {"rl_period", lengths_of(box_)},
          {"rl_inverse_width", grid_.inverse_width},
          {"rl_cells", grid_.cells},
          {"rl_table_x", table(0)},
          {"rl_table_y", table(1)},
          {"rl_table_z", table(2)},
          {"rl_radius_squared", radius_ * radius_},
          {"rl_starts", starts_}};
}

std::string Cells::source() const {
  return fmt::format(
      "#define RL_PERIODIC_X {:d}\n#define RL_PERIODIC_Y {:d}\n#define RL_PERIODIC_Z {:d}\n{}",
      box_.periodic[0], box_.periodic[1], box_.periodic[2], search_source);
}

void Cells::update() {
  SetState& set = state_of(particles_);
  const algo::AnyArray order = order_.slice(0, set.size);
  hash_();
  sorter_.sort_by_key(keys_.slice(0, set.size), order,
                      {.key_bits = std::bit_width(grid_.slots() - 1)});
  set.keep(order);
  set.in_id_order = false;
  algo::fill(set.queue, starts_, 0);
  mark_ends_();
  fill_gaps_(starts_, starts_);
  arrangement_ = set.arrangement;
}

}  // namespace detail

Neighbours::Neighbours(const ParticleSet& particles, const Box& box, double radius)
    : cells_(std::make_shared<detail::Cells>(particles, box, radius)) {}

void Neighbours::update() const {
  cells_->update();
}

}  // namespace ringlet::particles
