#include "algo/tuning.hpp"

#include <algorithm>
#include <bit>

#include "compute/vendor.hpp"

namespace ringlet::algo::detail {
namespace {

using compute::detail::usable_local_memory;

// Measured on an H100.

constexpr std::size_t least_group = 16;
constexpr std::size_t usual_group = 256;

// Odd, so that work-items that read their own rows of a tile meet in no bank of local memory. The
// sort counts a work-item's keys in four bits.
constexpr std::size_t most_items = 15;

// Small enough for a compute unit to hold several work-groups.
constexpr std::size_t tile_bytes = 16 << 10;

bool has_groups(const compute::Device& device) {
  const bool streams =
      device.type == compute::DeviceType::cpu && !compute::detail::cuts_loops_short(device);
  return !streams && device.max_work_group >= least_group;
}

/// The largest usual work-group whose work-items can each have so many bytes of local memory.
std::size_t group_within(const compute::Device& device, std::size_t local_bytes,
                         std::size_t bytes_each) {
  const std::size_t most = std::min({usual_group, device.max_work_group, local_bytes / bytes_each});
  return std::max(least_group, std::bit_floor(most));
}

Tuning on_cores(const compute::Device& device, std::size_t least_chunk, std::size_t chunks_each) {
  return {.items = least_chunk, .most_chunks = device.compute_units * chunks_each};
}

/// How many rows of a tile fit, as an odd number.
std::size_t odd_items(std::size_t room, std::size_t row_bytes, std::size_t most) {
  return (std::clamp<std::size_t>(room / row_bytes, 1, most) - 1) | 1U;
}

Tuning sums_in_groups(const compute::Device& device, std::size_t item_bytes) {
  const std::size_t room = std::min(tile_bytes, usable_local_memory(device) / 3);
  const std::size_t group = group_within(device, room, item_bytes);
  return {true, group, odd_items(room, group * item_bytes, most_items), device.compute_units * 32};
}

}  // namespace

Chunks split(std::size_t elements, const Tuning& tuning) {
  const std::size_t tiles = std::max<std::size_t>(divide_up(elements, tuning.tile()), 1);
  const std::size_t tiles_each = divide_up(tiles, std::max<std::size_t>(tuning.most_chunks, 1));
  return {divide_up(tiles, tiles_each), tiles_each * tuning.tile()};
}

Tuning elementwise_tuning(const compute::Device& device, std::size_t largest_group) {
  // A body may be long, so even a few elements are shared among the cores.
  if (!has_groups(device)) return on_cores(device, 16, 8);
  return {true, std::bit_floor(std::min(usual_group, largest_group)), 1,
          device.compute_units * 512};
}

Tuning reduce_tuning(const compute::Device& device, std::size_t item_bytes, bool commutative) {
  if (!has_groups(device)) return on_cores(device, 1 << 15, 64);
  Tuning tuning = sums_in_groups(device, item_bytes);
  // Then a tile stays in registers, and more loads can be under way.
  if (commutative && item_bytes <= 16) tuning.items = most_items;
  return tuning;
}

Tuning scan_tuning(const compute::Device& device, std::size_t item_bytes, bool any_grouping) {
  if (!has_groups(device)) return on_cores(device, 1 << 16, 64);
  Tuning tuning = sums_in_groups(device, item_bytes);
  if (!any_grouping || item_bytes > 16 || !device.has_extension("cl_khr_int64_base_atomics")) {
    return tuning;
  }
  // No loads are under way while a work-group looks back, so it should seldom have to.
  tuning.items = odd_items(usable_local_memory(device) * 3 / 4, tuning.group_size * item_bytes, 35);
  tuning.look_back = {.window = std::min<std::size_t>(tuning.group_size, 32), .patience = 256};
  tuning.most_chunks = device.compute_units * 4;
  return tuning;
}

Tuning histogram_tuning(const compute::Device& device) {
  if (!has_groups(device)) return on_cores(device, 1 << 15, 4);
  return {true, group_within(device, usable_local_memory(device), 1), 16, device.compute_units * 8};
}

std::size_t most_local_bins(const compute::Device& device) {
  const std::size_t bytes = has_groups(device) ? 32 << 10 : 1 << 20;
  return std::min(bytes, usable_local_memory(device) * 3 / 4) / 4;
}

Tuning sort_tuning(const compute::Device& device, std::size_t word_bytes) {
  if (!has_groups(device)) return on_cores(device, 1 << 15, 2);
  if (compute::detail::takes_ptx(device) && device.max_work_group >= 512 &&
      usable_local_memory(device) >= 48 << 10) {
    return {.in_groups = true,
            .group_size = 512,
            .items = word_bytes > 4 ? 10U : 20U,
            .most_chunks = device.compute_units * 2,
            .in_warps = true};
  }
  // Beside its row of the tile, a work-item has 16 counters and its part of their scan.
  constexpr std::size_t digit_tables = 5 << 10;
  const std::size_t bytes_each = most_items * std::max<std::size_t>(word_bytes, 4) + 32 + 5;
  const std::size_t room =
      usable_local_memory(device) - std::min(usable_local_memory(device), digit_tables);
  return {true, group_within(device, room, bytes_each), most_items, device.compute_units * 24};
}

}  // namespace ringlet::algo::detail
