#pragma once

#include <set>

#include "grid/kernel/pointwise.hpp"

namespace ringlet::grid::detail {

/// A link's label is its flag times this, plus the number of its direction.
constexpr int labels_per_flag = 32;

/// The links of an array of flags that start in this rank's block, in the order of their labels. It
/// is built on the device. All ranks make it together.
class LinkList {
 public:
  LinkList() = default;
  LinkList(FieldState& flags, const std::vector<Offset>& directions);

  const Entries& entries() const { return entries_; }

  /// Those of all ranks.
  const std::set<int>& labels() const { return labels_; }
  bool has_flag(int flag) const;

  /// The flags that the links of all ranks lead to.
  struct Ends {
    std::set<int> in_domain;
    std::set<int> on_sides;
  };
  Ends ends() const;

  /// Where the entries of a flag begin and end.
  std::pair<std::size_t, std::size_t> range_of(int flag) const;

  /// A process that is alone has its entries in the order of these: the label and the flagged cell.
  using Order = std::pair<int, Index>;
  Order order_of(const cl_int4& entry) const;

  struct Whole {
    std::vector<cl_int4> entries;  ///< In the domain's coordinates.
    std::vector<std::size_t> own;  ///< Where this rank's stand among them.
  };

  /// A flag's links on all ranks, in that order.
  Whole whole(int flag) const;

 private:
  void find(FieldState& flags);
  Order order_in_domain(const cl_int4& entry) const;

  std::shared_ptr<const Grid> grid_;
  std::vector<Offset> directions_;
  std::set<int> labels_;
  Entries entries_;
  std::map<int, std::size_t> starts_;
};

}  // namespace ringlet::grid::detail
