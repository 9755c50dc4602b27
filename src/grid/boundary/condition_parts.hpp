#pragma once

#include "grid/data/obstacles.hpp"

namespace ringlet::grid::detail {

struct ConditionParts {
  std::string name;
  Condition::RuleOf rule;
  Condition::DataOf data;

  /// Of dirichlet and neumann: `held`, `odd` or `even`. Their targets beyond the neighbour are
  /// stored only if that is a ghost cell.
  std::optional<Face> face;
  std::vector<Expr> given;  ///< Their values or derivatives, for all components or for each.

  /// The link data that is the cosine between the link and the surface's normal. It follows the
  /// caller's own.
  std::optional<std::size_t> cosine_column;

  /// If there is one, a link whose rule is empty is an error, with this advice.
  std::string misplaced;

  std::optional<Expr> distance;  ///< From a fluid's wall.
};

/// The ghost layers of a side behind those that a link's rule sets. They continue it as a parabola.
Rule deeper_layers(const Rule& rule, const Field& field, const Offset& direction);

inline Condition condition_of(ConditionParts parts) {
  return Access::condition(std::make_shared<const ConditionParts>(std::move(parts)));
}

}  // namespace ringlet::grid::detail
