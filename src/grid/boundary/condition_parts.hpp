#pragma once

#include "grid/access.hpp"

namespace ringlet::grid::detail {

struct ConditionParts {
  std::string name;
  Condition::RuleOf rule;
  Condition::DataOf data;

  /// Targets beyond the neighbour are stored only if that is a ghost cell.
  bool spares_the_domain = false;

  /// If there is one, a link whose rule is empty is an error, with this advice.
  std::string misplaced;
};

inline Condition condition_of(ConditionParts parts) {
  return Access::condition(std::make_shared<const ConditionParts>(std::move(parts)));
}

}  // namespace ringlet::grid::detail
