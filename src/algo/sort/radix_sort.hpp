#pragma once

#include <mutex>
#include <optional>

#include "algo/checks.hpp"
#include "algo/sums/summation.hpp"
#include "ringlet/algo/sort.hpp"

namespace ringlet::algo::detail {

/// Keys, and the values that move with them, if any.
struct Pairs {
  AnyArray keys;
  AnyArray values;
};

/// The kernels and the table of counts for sorts of one kind. Calls must share one queue.
class RadixSort {
 public:
  /// What the kernels depend on.
  struct Kind {
    Kind(Type key_type, std::optional<Type> value_type, std::size_t capacity);

    Type key;
    bool float_keys;
    Type word;
    std::size_t words;
    Type place;
  };

  /// The queue's own sort of that kind.
  static std::shared_ptr<const RadixSort> of(const compute::Queue& queue, const Kind& kind);

  RadixSort(const compute::Queue& queue, const Kind& kind);

  /// Sorts `data` in place. `spare` is as large, and is overwritten.
  void sort(const compute::Queue& queue, const Pairs& data, const Pairs& spare,
            const SortOptions& options) const;

 private:
  RadixSort(const compute::Queue& queue, const Kind& kind, const Tuning& tuning,
            const compute::Program& program);

  Tuning tuning_;
  compute::Kernel count_digits_;
  compute::Kernel move_keys_;
  std::shared_ptr<const Summation> scan_;
  AnyArray table_;
  mutable std::mutex mutex_;  // Keeps one call's kernels together in the queue.
};

}  // namespace ringlet::algo::detail
