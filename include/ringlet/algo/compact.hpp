#pragma once

#include <cstdint>

#include "ringlet/algo/array.hpp"

// These wait for the device to count the flags. A Scanner does the same work without waiting, and
// with any condition.

namespace ringlet::algo {

/// The values whose flag is not 0, in their order.
AnyArray compact(const compute::Queue& queue, const AnyArray& values, const AnyArray& flags);

template <class T>
Array<T> compact(const compute::Queue& queue, const Array<T>& values, const AnyArray& flags) {
  return Array<T>(algo::compact(queue, static_cast<const AnyArray&>(values), flags));
}

/// The places of the flags that are not 0, in their order.
Array<std::int64_t> nonzero(const compute::Queue& queue, const AnyArray& flags);

}  // namespace ringlet::algo
