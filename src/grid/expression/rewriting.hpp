#pragma once

#include <map>

#include "grid/expression/node.hpp"

// Expressions that are made from others.

namespace ringlet::grid::detail {

/// The same operation on other operands, folded anew.
Expr with_operands(const Node& node, const std::vector<Expr>& operands);

/// The expressions with `leaf` applied to each node that has no operands.
std::vector<Expr> with_leaves(const std::vector<Expr>& values,
                              const std::function<Expr(const Expr&)>& leaf);

/// The same for each lookup, after its operands.
std::vector<Expr> with_lookups(const std::vector<Expr>& values,
                               const std::function<Expr(const Expr&)>& lookup);

/// Numbers become parameters that carry their values, so that one program serves any numbers.
std::vector<Expr> with_numbers_as_parameters(const std::vector<Expr>& values);
bool carries_its_value(const Node& parameter);

/// For parameters that are far from 1, the power of two that a kernel gets them divided by.
using Exponents = std::map<std::string, int>;
int exponent_of_parameter(double value);

/// For single precision: the powers of two of large and small factors are multiplied out first, so
/// that 1e-42 * (1e20 * (1e20 * u)) neither overflows nor underflows on the way.
std::vector<Expr> rescaled(const std::vector<Expr>& values, const Exponents& exponents);

/// Equal for equal formulas, in any process.
std::string fingerprint(const std::vector<Expr>& values);
std::string fingerprint(std::string_view bytes);

}  // namespace ringlet::grid::detail
