#pragma once

#include "ringlet/algo/array.hpp"

namespace ringlet::algo {

struct IndexOptions {
  /// Promises that the indices lie in the array and, for scatter, that no two are equal. The call
  /// then does not wait for the device to check them. One that lies outside moves nothing.
  bool trusted = false;
};

/// out[i] = values[indices[i]]. An index outside `values` is an ArgumentError, and nothing is
/// written.
void gather(const compute::Queue& queue, const AnyArray& values, const AnyArray& indices,
            const AnyArray& out, const IndexOptions& options = {});

/// out[indices[i]] = values[i]. Of equal indices, the last wins. An index outside `out` is an
/// ArgumentError, and nothing is written.
void scatter(const compute::Queue& queue, const AnyArray& values, const AnyArray& indices,
             const AnyArray& out, const IndexOptions& options = {});

}  // namespace ringlet::algo
