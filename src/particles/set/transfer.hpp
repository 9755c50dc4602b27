#pragma once

#include <span>
#include <vector>

#include "particles/set/set_state.hpp"

// Attributes between the device and the host.

namespace ringlet::particles::detail {

/// A copy in the order of the ids, or the array itself if it has that order.
algo::AnyArray in_id_order(SetState& set, const algo::AnyArray& values);

/// The first `lanes` of each particle, in the order of the ids and the attribute's own type.
std::vector<std::byte> download(SetState& set, const Attribute& attribute, std::size_t lanes);

std::vector<double> to_doubles(DType dtype, std::span<const std::byte> values);

/// All lanes, in the device's order.
std::vector<std::byte> read_bytes(const compute::Queue& queue, const algo::AnyArray& values);
std::vector<double> read_doubles(const compute::Queue& queue, const algo::AnyArray& values);

/// Whether `dtype` holds `value`, as exactly as a float can.
bool holds(DType dtype, double value);

/// `values` has `components` numbers for each element of `target`. Its other lanes become 0.
void upload(const compute::Queue& queue, const algo::AnyArray& target, std::size_t components,
            std::span<const double> values);

/// A new array of these numbers, with all its lanes.
algo::AnyArray upload_new(const compute::Queue& queue, algo::Type type,
                          std::span<const double> values);

void assign(SetState& set, const Attribute& attribute, std::span<const double> values);

}  // namespace ringlet::particles::detail
