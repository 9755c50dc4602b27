#pragma once

#include "grid/data/obstacles.hpp"
#include "grid/expression/node.hpp"

namespace ringlet::grid::detail {

/// The values, with each neighbour of `field` as the obstacles between let the cell see it. They
/// go into `targets`, if there are any.
std::vector<Expr> reflected(const std::vector<Expr>& values, const std::vector<Expr>& targets,
                            const FieldPointer& field, const Obstacles& obstacles);

/// A component of a direct neighbour, as a cell that is open sees it.
Expr seen_at(const FieldPointer& field, const Obstacles& obstacles, std::size_t component,
             const Index& offset);

}  // namespace ringlet::grid::detail
