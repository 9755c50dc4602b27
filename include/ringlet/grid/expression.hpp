#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "ringlet/core/error.hpp"
#include "ringlet/grid/domain.hpp"

namespace ringlet::grid {

namespace detail {
struct Access;
struct Node;
}  // namespace detail

/// A condition, an integer or a real number at each cell. It never changes, and copies are cheap.
/// Constants are folded as it is built, in double precision. That includes 0 * x = 0.
class Expr {
 public:
  Expr() : Expr(0) {}

  template <class T>
  requires std::is_arithmetic_v<T> Expr(T value) : node_(constant(widened(value))) {}

  // Not to a temporary: `v[{0, 0}] = u[{1, 0}]` would do nothing. A Rule holds such assignments.
  Expr& operator=(const Expr&) & = default;
  Expr& operator=(Expr&&) & = default;
  Expr(const Expr&) = default;
  Expr(Expr&&) = default;

  /// One component of an array's cell: `velocity[{1, 0}](1)`.
  template <class... Indices>
  Expr operator()(Indices... indices) const {
    return component({static_cast<std::size_t>(indices)...});
  }
  Expr component(const std::vector<std::size_t>& indices) const;

 private:
  friend struct detail::Access;
  using Pointer = std::shared_ptr<const detail::Node>;
  explicit Expr(Pointer node) : node_(std::move(node)) {}

  template <class T>
  static auto widened(T value) {
    if constexpr (std::is_same_v<T, bool>) {
      return value;
    } else {
      return static_cast<std::conditional_t<std::is_integral_v<T>, std::int64_t, double>>(value);
    }
  }
  static Pointer constant(bool value);
  static Pointer constant(std::int64_t value);
  static Pointer constant(double value);

  Pointer node_;
};

/// A formula for people, cut short if it is long.
std::string to_string(const Expr& expr);

/// A number that is given with each call.
Expr parameter(const std::string& name);
Expr integer_parameter(const std::string& name);

/// `expr`, which the generated source will hold in a variable of this name.
Expr named(const std::string& name, const Expr& expr);

Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator-(const Expr& a);

/// As in Python: the quotient of integers is real, floor_divide rounds down, and a remainder has
/// the sign of `b`. For integers, the last two give 0 if `b` is 0.
Expr operator/(const Expr& a, const Expr& b);
Expr floor_divide(const Expr& a, const Expr& b);
Expr operator%(const Expr& a, const Expr& b);

Expr operator<(const Expr& a, const Expr& b);
Expr operator<=(const Expr& a, const Expr& b);
Expr operator>(const Expr& a, const Expr& b);
Expr operator>=(const Expr& a, const Expr& b);
Expr operator==(const Expr& a, const Expr& b);
Expr operator!=(const Expr& a, const Expr& b);

/// These take conditions, and no numbers.
Expr operator&&(const Expr& a, const Expr& b);
Expr operator||(const Expr& a, const Expr& b);
Expr operator!(const Expr& a);
Expr where(const Expr& condition, const Expr& if_true, const Expr& if_false);

/// NaN wins.
Expr minimum(const Expr& a, const Expr& b);
Expr maximum(const Expr& a, const Expr& b);

/// Rounds toward 0. NaN gives 0.
Expr to_integer(const Expr& a);

Expr abs(const Expr& a);
Expr floor(const Expr& a);
Expr ceil(const Expr& a);
Expr pow(const Expr& base, const Expr& exponent);
Expr sqrt(const Expr& a);
Expr exp(const Expr& a);
Expr log(const Expr& a);
Expr sin(const Expr& a);
Expr cos(const Expr& a);
Expr tan(const Expr& a);
Expr asin(const Expr& a);
Expr acos(const Expr& a);
Expr atan(const Expr& a);
Expr atan2(const Expr& y, const Expr& x);
Expr sinh(const Expr& a);
Expr cosh(const Expr& a);
Expr tanh(const Expr& a);
Expr erf(const Expr& a);

/// `expr` at another cell.
Expr shift(const Expr& expr, const Offset& offset);

/// `expr` halfway to another cell: with the position there, and the mean of each array's two
/// values.
Expr midway(const Expr& expr, const Offset& offset);

enum class Difference { central, forward, backward };

struct DerivativeOptions {
  std::size_t order = 1;
  std::size_t accuracy = 2;  ///< The error falls with this power of the spacing; even if central.
  Difference difference = Difference::central;
};

/// Finite differences with respect to the physical coordinates.
Expr derivative(const Expr& expr, std::size_t axis, const DerivativeOptions& options = {});
std::vector<Expr> gradient(const Expr& expr, std::size_t accuracy = 2);
Expr divergence(const std::vector<Expr>& vector, std::size_t accuracy = 2);
Expr laplacian(const Expr& expr, std::size_t accuracy = 2);

}  // namespace ringlet::grid
