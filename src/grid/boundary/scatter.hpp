#pragma once

#include "grid/kernel/pointwise.hpp"

namespace ringlet::grid::detail {

/// Stores what the links have computed. Where several have one target, it gets the mean of the
/// shortest links, so the result does not depend on their order.
class Scatter {
 public:
  struct Targets {
    std::vector<Expr> values;  ///< Of one array, at offsets from the link's cell.
    int squared_length;        ///< 1 to 3.
    bool spares_the_domain;    ///< See ConditionParts.
  };

  /// Each entry has `width` results.
  Scatter(const FieldState& field, const Entries& entries, const Cases<Targets>& targets,
          std::size_t width);

  void operator()(FieldState& field, const algo::AnyArray& results) const;

 private:
  algo::Array<cl_ulong> keys_;  // A place in the array times 4, plus the squared length; sorted.
  algo::Array<cl_uint> slots_;  // The result that goes with each.
  algo::Elementwise kernel_;
};

}  // namespace ringlet::grid::detail
