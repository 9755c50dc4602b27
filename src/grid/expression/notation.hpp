#pragma once

#include <string>
#include <vector>

#include "grid/expression/node.hpp"

namespace ringlet::grid::detail {

/// A formula in C's notation.
struct Formula {
  enum Strength { choice, logic, comparison, sum, product, sign, atom };

  std::string text;
  Strength strength = atom;  ///< With which its outermost operator binds.

  /// In brackets, if it binds less strongly than this.
  std::string at_least(Strength needed) const {
    return strength < needed ? "(" + text + ")" : text;
  }
};

/// For the operators from Op::negate to Op::call. Brackets keep the order of operations.
Formula formula_of(const Node& node, const std::vector<Formula>& operands);

/// A number that is already spelled out.
Formula number(std::string text);

}  // namespace ringlet::grid::detail
