#include "ringlet/grid/expression.hpp"

#include <cmath>

#include "grid/data/data.hpp"
#include "grid/expression/node.hpp"

namespace ringlet::grid {
namespace {

using detail::call;
using detail::Kind;
using detail::Node;
using detail::node_of;
using detail::Op;

bool is_real(const Expr& a) {
  return node_of(a).kind == Kind::real;
}

Expr binary(Op op, const Expr& a, const Expr& b) {
  return detail::apply(op, {a, b});
}

Expr parameter_of(Kind kind, const std::string& name) {
  detail::check_name("a parameter", name);
  return detail::make({.op = Op::parameter, .kind = kind, .name = name});
}

Expr product(const Expr& base, unsigned factors) {
  if (factors <= 1) return factors == 1 ? base : where(true, 1, base);
  const Expr half = product(base, factors / 2);
  return factors % 2 == 0 ? half * half : half * half * base;
}

}  // namespace

Expr::Pointer Expr::constant(bool value) {
  return std::make_shared<Node>(
      Node{.op = Op::constant, .kind = Kind::boolean, .whole = value ? 1 : 0});
}

Expr::Pointer Expr::constant(std::int64_t value) {
  return std::make_shared<Node>(Node{.op = Op::constant, .kind = Kind::integer, .whole = value});
}

Expr::Pointer Expr::constant(double value) {
  return std::make_shared<Node>(Node{.op = Op::constant, .kind = Kind::real, .real = value});
}

Expr parameter(const std::string& name) {
  return parameter_of(Kind::real, name);
}

Expr integer_parameter(const std::string& name) {
  return parameter_of(Kind::integer, name);
}

Expr named(const std::string& name, const Expr& expr) {
  detail::check_name("a subexpression", name);
  if (detail::constant_of(expr)) return expr;
  return detail::make(
      {.op = Op::named, .kind = node_of(expr).kind, .operands = {expr}, .name = name});
}

Expr operator+(const Expr& a, const Expr& b) {
  return binary(Op::add, a, b);
}

Expr operator-(const Expr& a, const Expr& b) {
  return binary(Op::subtract, a, b);
}

Expr operator*(const Expr& a, const Expr& b) {
  return binary(Op::multiply, a, b);
}

Expr operator-(const Expr& a) {
  return detail::apply(Op::negate, {a});
}

Expr operator/(const Expr& a, const Expr& b) {
  return binary(Op::divide, a, b);
}

Expr floor_divide(const Expr& a, const Expr& b) {
  if (is_real(a) || is_real(b)) {
    const Expr left = call("fmod", {a, b});
    return where(b == 0, a / b, floor((a - left) / b + 0.5) - where((b < 0), left > 0, left < 0));
  }
  const Expr divisor = where(b == 0, 1, b);
  const Expr toward_zero = binary(Op::quotient, a, divisor);
  const Expr rest = a - toward_zero * divisor;
  return where(b == 0, 0, toward_zero - where(divisor<0, rest> 0, rest < 0));
}

Expr operator%(const Expr& a, const Expr& b) {
  const bool real = is_real(a) || is_real(b);
  const Expr divisor = real ? b : where(b == 0, 1, b);
  const Expr rest = real ? call("fmod", {a, b}) : a - binary(Op::quotient, a, divisor) * divisor;
  return where(where(divisor<0, rest> 0, rest < 0), rest + divisor, rest);
}

Expr operator<(const Expr& a, const Expr& b) {
  return binary(Op::less, a, b);
}

Expr operator<=(const Expr& a, const Expr& b) {
  return binary(Op::less_equal, a, b);
}

Expr operator>(const Expr& a, const Expr& b) {
  return binary(Op::less, b, a);
}

Expr operator>=(const Expr& a, const Expr& b) {
  return binary(Op::less_equal, b, a);
}

Expr operator==(const Expr& a, const Expr& b) {
  return binary(Op::equal, a, b);
}

Expr operator!=(const Expr& a, const Expr& b) {
  return binary(Op::not_equal, a, b);
}

Expr operator&&(const Expr& a, const Expr& b) {
  return binary(Op::both, a, b);
}

Expr operator||(const Expr& a, const Expr& b) {
  return binary(Op::either, a, b);
}

Expr operator!(const Expr& a) {
  return detail::apply(Op::invert, {a});
}

Expr where(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  return detail::apply(Op::where, {condition, if_true, if_false});
}

Expr minimum(const Expr& a, const Expr& b) {
  return where(a < b || (is_real(a) && binary(Op::not_equal, a, a)), a, b);
}

Expr maximum(const Expr& a, const Expr& b) {
  return where(a > b || (is_real(a) && binary(Op::not_equal, a, a)), a, b);
}

Expr to_integer(const Expr& a) {
  return detail::converted(a, Kind::integer);
}

Expr abs(const Expr& a) {
  return is_real(a) ? call("fabs", {a}) : where(a < 0, -a, a);
}

Expr floor(const Expr& a) {
  return is_real(a) ? call("floor", {a}) : to_integer(a);
}

Expr ceil(const Expr& a) {
  return is_real(a) ? call("ceil", {a}) : to_integer(a);
}

Expr pow(const Expr& base, const Expr& exponent) {
  const double power = detail::constant_of(exponent).value_or(NAN);
  if (power == 0.5) return sqrt(base);
  if (power != std::floor(power) || std::abs(power) > 16) return call("pow", {base, exponent});
  const bool real = is_real(exponent) || power < 0;
  const Expr whole = product(real ? detail::converted(base, Kind::real) : base,
                             static_cast<unsigned>(std::abs(power)));
  return power < 0 ? 1 / whole : whole;
}

Expr atan2(const Expr& y, const Expr& x) {
  return call("atan2", {y, x});
}

Expr sqrt(const Expr& a) {
  return call("sqrt", {a});
}

Expr exp(const Expr& a) {
  return call("exp", {a});
}

Expr log(const Expr& a) {
  return call("log", {a});
}

Expr sin(const Expr& a) {
  return call("sin", {a});
}

Expr cos(const Expr& a) {
  return call("cos", {a});
}

Expr tan(const Expr& a) {
  return call("tan", {a});
}

Expr asin(const Expr& a) {
  return call("asin", {a});
}

Expr acos(const Expr& a) {
  return call("acos", {a});
}

Expr atan(const Expr& a) {
  return call("atan", {a});
}

Expr sinh(const Expr& a) {
  return call("sinh", {a});
}

Expr cosh(const Expr& a) {
  return call("cosh", {a});
}

Expr tanh(const Expr& a) {
  return call("tanh", {a});
}

Expr erf(const Expr& a) {
  return call("erf", {a});
}

}  // namespace ringlet::grid
