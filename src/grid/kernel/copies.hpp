#pragma once

#include "grid/data/obstacles.hpp"
#include "grid/kernel/interface.hpp"

namespace ringlet::grid::detail {

/// An array that a rule fills, cell by cell, from one array alone. Its flagged cells get one value
/// each, so it needs the obstacles of that array.
struct Copy {
  FieldPointer target;
  FieldPointer source;
  bool is_exact;  ///< Or else a function of the source.

  /// Whether the faces are to the target what they are to the source.
  bool keeps(const Obstacles& obstacles) const;
};

/// Those that cover the domain.
std::vector<Copy> copies_in(const Grid& grid, const Rule& rule, const KernelOptions& options);

}  // namespace ringlet::grid::detail
