#include "algo/sums/look_back.hpp"

namespace ringlet::algo::detail {
namespace {

constexpr cl_uint marks_each = 4;

// Far below the end of a mark's range, so that tests can get there.
constexpr cl_uint last_stamp = 1024 * marks_each;

}  // namespace

void Board::reserve(const compute::Queue& queue, std::size_t elements) {
  const std::size_t needed = 1 + divide_up(elements, tile_) * words_each_;
  if (needed <= words_.size()) return;
  words_ = {queue.context(), needed};
  stamp_ = last_stamp;
}

cl_uint Board::next_stamp(const compute::Queue& queue) {
  if (stamp_ == last_stamp) {
    queue.fill_async(words_, 0);
    stamp_ = 0;
  }
  return stamp_ += marks_each;
}

}  // namespace ringlet::algo::detail
