#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ringlet/algo/array.hpp"

namespace ringlet::algo {

/// Sets counts[k] to the number of values with edges[k] <= value < edges[k + 1]. As in NumPy, the
/// last bin holds its upper edge too. Other values and NaN are left out. The comparison is exact
/// for every type. There must be one more edge than counts, and they must not fall.
void histogram(const compute::Queue& queue, const AnyArray& values, std::span<const double> edges,
               const Array<std::uint64_t>& counts);

/// The same, for bins of equal width from `low` to `high`.
void histogram(const compute::Queue& queue, const AnyArray& values, double low, double high,
               const Array<std::uint64_t>& counts);

}  // namespace ringlet::algo
