#pragma once

#include "ringlet/algo/array.hpp"

namespace ringlet::algo {

struct IndexOptions {
  /// Promises that the indices lie in the array and, for scatter, that no two are equal. The call
  /// then does not wait for the device to check them, and skips any that lies outside.
  bool trusted = false;
};

/// target[i] = source[indices[i]]. An index outside `source` is an ArgumentError, and nothing is
/// written.
void gather(const compute::Queue& queue, const AnyArray& source, const AnyArray& indices,
            const AnyArray& target, const IndexOptions& options = {});

/// target[indices[i]] = source[i]. Of equal indices, the last wins. An index outside `target` is an
/// ArgumentError, and nothing is written.
void scatter(const compute::Queue& queue, const AnyArray& source, const AnyArray& indices,
             const AnyArray& target, const IndexOptions& options = {});

}  // namespace ringlet::algo
