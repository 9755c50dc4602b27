// Operations are put together here, in their simplest form.
#include <algorithm>
#include <cmath>
#include <map>

#include "grid/expression/node.hpp"

namespace ringlet::grid::detail {
namespace {

using Operands = std::vector<Expr>;

bool is(const Expr& expr, double value) {
  return constant_of(expr) == value;
}

bool is_comparison(Op op) {
  return op >= Op::less && op <= Op::not_equal;
}

template <class T>
Expr compare(Op op, T a, T b) {
  if (op == Op::less) return a < b;
  if (op == Op::less_equal) return a <= b;
  return (a == b) == (op == Op::equal);
}

Expr fold_integers(Op op, std::int64_t a, std::int64_t b) {
  if (is_comparison(op)) return compare(op, a, b);
  if (op == Op::quotient && b != -1) return a / b;
  std::int64_t result = 0;
  const bool overflows = op == Op::add        ? __builtin_add_overflow(a, b, &result)
                         : op == Op::subtract ? __builtin_sub_overflow(a, b, &result)
                                              : __builtin_mul_overflow(a, b, &result);
  if (overflows) refuse("the constants {} and {} give more than 64 bits; make one real", a, b);
  return result;
}

Expr fold(Op op, const Node& a, const Node& b) {
  if (a.kind != Kind::real) return fold_integers(op, a.whole, b.whole);
  if (is_comparison(op)) return compare(op, a.real, b.real);
  if (op == Op::add) return a.real + b.real;
  if (op == Op::subtract) return a.real - b.real;
  return op == Op::multiply ? a.real * b.real : a.real / b.real;
}

/// The x of -x or of -2 * x.
std::optional<Expr> without_minus(const Expr& expr) {
  const Node& node = node_of(expr);
  const bool has_minus = node.op == Op::negate || constant_of(expr).value_or(0) < 0 ||
                         (node.op == Op::multiply && constant_of(node.operands[0]).value_or(0) < 0);
  return has_minus ? std::optional(-expr) : std::nullopt;
}

std::optional<Expr> simpler_product(const Expr& a, const Expr& b) {
  if (!constant_of(a)) return constant_of(b) ? std::optional(b * a) : std::nullopt;
  if (is(a, 0)) return a;
  if (is(a, 1)) return b;
  if (is(a, -1)) return -b;
  const Node& right = node_of(b);
  if (right.op == Op::negate) return -a * right.operands[0];
  if (right.op != Op::multiply) return std::nullopt;
  // In single precision, the two together may be out of a range that each is in.
  const double both = constant_of(a).value_or(0) * constant_of(right.operands[0]).value_or(0);
  if (std::abs(both) > 1e-30 && std::abs(both) < (right.kind == Kind::real ? 1e30 : 1e18)) {
    return a * right.operands[0] * right.operands[1];
  }
  return std::nullopt;
}

std::optional<Expr> simpler(Op op, const Expr& a, const Expr& b) {
  if (constant_of(a) && constant_of(b)) return fold(op, node_of(a), node_of(b));
  if (op == Op::add || op == Op::subtract) {
    if (is(b, 0)) return a;
    if (is(a, 0)) return op == Op::add ? b : -b;
    if (const auto plain = without_minus(b)) return op == Op::add ? a - *plain : a + *plain;
    if (op == Op::add && node_of(a).op == Op::negate) return b - node_of(a).operands[0];
  }
  if (op == Op::multiply) return simpler_product(a, b);
  // Only a power of two has an exact reciprocal.
  int exponent = 0;
  if (op == Op::divide && std::abs(std::frexp(constant_of(b).value_or(0), &exponent)) == 0.5 &&
      std::abs(exponent) < 100) {
    return 1 / b * a;
  }
  return std::nullopt;
}

Expr negation(const Expr& a) {
  const Node& node = node_of(a);
  if (node.op == Op::constant) return node.kind == Kind::real ? Expr(-node.real) : 0 - a;
  if (node.op == Op::negate) return node.operands[0];
  if (node.op == Op::multiply && constant_of(node.operands[0])) {
    return -node.operands[0] * node.operands[1];
  }
  return make({Op::negate, node.kind, {a}});
}

void require_condition(const Expr& expr) {
  if (node_of(expr).kind == Kind::boolean) return;
  refuse("{} is a number, where a condition is needed; compare it with something", to_string(expr));
}

Expr logic(Op op, Operands operands) {
  for (const Expr& operand : operands) require_condition(operand);
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (!constant_of(operands[k])) continue;
    const bool holds = is(operands[k], 1);
    if (op == Op::invert) return !holds;
    return holds == (op == Op::both) ? operands[1 - k] : operands[k];
  }
  return make({op, Kind::boolean, std::move(operands)});
}

Expr choice(const Operands& operands) {
  require_condition(operands[0]);
  const Kind kind = std::max(node_of(operands[1]).kind, node_of(operands[2]).kind);
  const Expr yes = converted(operands[1], kind);
  const Expr no = converted(operands[2], kind);
  if (constant_of(operands[0])) return is(operands[0], 1) ? yes : no;
  return make({Op::where, kind, {operands[0], yes, no}});
}

double on_host(const std::string& name, double a, double b) {
  static const std::map<std::string, double (*)(double)> functions{
      {"fabs", std::fabs}, {"floor", std::floor}, {"ceil", std::ceil}, {"sqrt", std::sqrt},
      {"exp", std::exp},   {"log", std::log},     {"sin", std::sin},   {"cos", std::cos},
      {"tan", std::tan},   {"asin", std::asin},   {"acos", std::acos}, {"atan", std::atan},
      {"sinh", std::sinh}, {"cosh", std::cosh},   {"tanh", std::tanh}, {"erf", std::erf}};
  if (name == "pow") return std::pow(a, b);
  if (name == "fmod") return std::fmod(a, b);
  return name == "atan2" ? std::atan2(a, b) : functions.at(name)(a);
}

}  // namespace

Expr converted(const Expr& expr, Kind kind) {
  require_value(expr);
  const Node& node = node_of(expr);
  if (node.kind == kind) return expr;
  const std::optional<double> value = constant_of(expr);
  if (value && kind == Kind::real) return *value;
  if (value && node.kind == Kind::boolean) return node.whole;
  if (value && std::abs(*value) < 0x1p63) return static_cast<std::int64_t>(*value);
  return make({Op::convert, kind, {expr}});
}

Expr apply(Op op, Operands operands) {
  for (const Expr& operand : operands) require_value(operand);
  if (op == Op::where) return choice(operands);
  if (op == Op::both || op == Op::either || op == Op::invert) return logic(op, std::move(operands));
  Kind kind = op == Op::divide ? Kind::real : Kind::integer;
  for (const Expr& operand : operands) kind = std::max(kind, node_of(operand).kind);
  if (op == Op::quotient) kind = Kind::integer;
  for (Expr& operand : operands) operand = converted(operand, kind);
  if (op == Op::negate) return negation(operands[0]);
  if (const auto simple = simpler(op, operands[0], operands[1])) return *simple;
  return make({op, is_comparison(op) ? Kind::boolean : kind, std::move(operands)});
}

Expr call(const std::string& name, Operands operands) {
  for (Expr& operand : operands) operand = converted(operand, Kind::real);
  const auto first = constant_of(operands.front());
  const auto last = constant_of(operands.back());
  if (first && last) return on_host(name, *first, *last);
  return make({.op = Op::call, .kind = Kind::real, .operands = std::move(operands), .name = name});
}

}  // namespace ringlet::grid::detail
