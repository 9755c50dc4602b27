#pragma once

#include "grid/kernel/pointwise.hpp"

namespace ringlet::grid::detail {

/// A link's label is its flag times this, plus the number of its direction.
constexpr int labels_per_flag = 32;

/// All links of an array of flags, in the order of their labels. It is built on the device.
class LinkList {
 public:
  LinkList() = default;
  LinkList(FieldState& flags, const std::vector<Offset>& directions);

  const Entries& entries() const { return entries_; }

  /// Where the entries of each label begin.
  const std::map<int, std::size_t>& labels() const { return starts_; }

  /// Where those of a flag begin and end.
  std::pair<std::size_t, std::size_t> range_of(int flag) const;

 private:
  Entries entries_;
  std::map<int, std::size_t> starts_;
};

}  // namespace ringlet::grid::detail
