#pragma once

#include "grid/data/field_state.hpp"

namespace ringlet::grid::detail {

/// Finds the first kernel that has stored a value that is not finite. Each launch gets a code for
/// each of its arrays, and the device keeps the least code that has gone wrong.
class Watch {
 public:
  struct Entry {
    std::string array;
    std::string kernel;
    std::size_t call;
    std::int64_t step;
  };

  explicit Watch(const Grid& grid);

  const compute::Buffer<cl_uint>& alarm() const { return alarm_; }

  /// Gives the code of the first, which the others follow.
  cl_uint note(const std::vector<Entry>& entries);

  /// Whether so many launches have been noted that they should be reported.
  bool is_due() const { return launches_ >= 1024; }

  /// Waits for the device, throws NotFiniteError if any rank has an alarm, and starts afresh.
  void report();

 private:
  compute::Queue queue_;
  Ranks ranks_;
  compute::Buffer<cl_uint> alarm_;
  std::vector<Entry> entries_;
  std::size_t launches_ = 0;
};

}  // namespace ringlet::grid::detail
