#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "ringlet/algo/array.hpp"

// All sorts are stable radix sorts of numbers. As in NumPy, -0 equals 0 and NaN is the greatest.

namespace ringlet::algo {

struct SortOptions {
  bool descending = false;
  /// If integer keys have more bits, only this many low ones are compared, as an unsigned number.
  /// The time grows with the number of bytes that they fill.
  std::optional<std::size_t> key_bits;
};

/// Sorts in place.
void sort(const compute::Queue& queue, const AnyArray& keys, const SortOptions& options = {});

/// Sorts `keys` in place, and moves `values`, of any type, with them.
void sort_by_key(const compute::Queue& queue, const AnyArray& keys, const AnyArray& values,
                 const SortOptions& options = {});

/// Sets `order`, an array of integers, to the indices that sort `keys`.
void argsort(const compute::Queue& queue, const AnyArray& keys, const AnyArray& order,
             const SortOptions& options = {});

/// The same sorts with scratch memory for up to `capacity` keys, so that a call allocates nothing
/// on the device. More keys are an ArgumentError. It runs on one queue. Copies share it.
/// Thread-safe.
class Sorter {
 public:
  /// For keys alone.
  Sorter(const compute::Queue& queue, Type key, std::size_t capacity);

  /// For keys with values.
  Sorter(const compute::Queue& queue, Type key, Type value, std::size_t capacity);

  void sort(const AnyArray& keys, const SortOptions& options = {}) const;
  void sort_by_key(const AnyArray& keys, const AnyArray& values,
                   const SortOptions& options = {}) const;

  std::size_t capacity() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace ringlet::algo
