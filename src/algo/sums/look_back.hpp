#pragma once

#include "algo/tuning.hpp"
#include "ringlet/compute/queue.hpp"

namespace ringlet::algo::detail {

/// The memory through which the work-groups of look_back.cl tell each other their sums.
class Board {
 public:
  Board(std::size_t tile, std::size_t item_bytes)
      : tile_(tile), words_each_(divide_up(item_bytes, 4)) {}

  /// Makes room for a scan of so many elements.
  void reserve(const compute::Queue& queue, std::size_t elements);

  /// A stamp that is above every mark on the board.
  cl_uint next_stamp(const compute::Queue& queue);

  const compute::Buffer<cl_ulong>& words() const { return words_; }

 private:
  std::size_t tile_;
  std::size_t words_each_;
  compute::Buffer<cl_ulong> words_;
  cl_uint stamp_ = 0;
};

}  // namespace ringlet::algo::detail
