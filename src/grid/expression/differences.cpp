#include <cmath>
#include <map>
#include <set>

#include "grid/expression/node.hpp"

namespace ringlet::grid {
namespace {

using detail::Grid;
using detail::refuse;

/// The weight of each offset.
using Stencil = std::map<Offset, double>;

/// The derivative at 0 of the polynomial that is 1 at `point`, and 0 at the other whole numbers
/// from `first` to `last`. Its coefficients are whole numbers, so symmetry is exact.
double weight(int point, int first, int last, std::size_t order) {
  std::vector<double> coefficients(order + 1);
  coefficients[0] = 1;
  double scale = 1;
  for (int other = first; other <= last; ++other) {
    if (other == point) continue;
    for (std::size_t k = order + 1; k-- > 0;) {
      coefficients[k] = (k > 0 ? coefficients[k - 1] : 0) - other * coefficients[k];
    }
    scale *= point - other;
  }
  for (std::size_t k = 2; k <= order; ++k) coefficients[order] *= static_cast<double>(k);
  return coefficients[order] / scale;
}

/// `stencil`, differentiated along an axis of the cells.
Stencil along(const Stencil& stencil, std::size_t axis, std::size_t order,
              const DerivativeOptions& options) {
  if (order == 0) return stencil;
  const auto span = static_cast<int>(order + options.accuracy - 1);
  const bool central = options.difference == Difference::central;
  const int first = central ? -(span / 2) : options.difference == Difference::backward ? -span : 0;
  const int last = central ? span / 2 : first + span;
  Stencil result;
  for (const auto& [offset, factor] : stencil) {
    Offset moved = offset;
    for (int point = first; point <= last; ++point) {
      moved[axis] = offset[axis] + point;
      result[moved] += factor * weight(point, first, last, order);
    }
  }
  return result;
}

/// Adds the derivative by one physical coordinate, which a transform spreads over the axes.
void add_derivative(Stencil& sum, const Grid& grid, std::size_t coordinate,
                    const DerivativeOptions& options) {
  const bool central = options.difference == Difference::central;
  if (options.order < 1 || options.order > 4 || options.accuracy < 1 || options.accuracy > 8 ||
      (central && options.accuracy % 2 != 0)) {
    refuse(
        "a derivative has an order of 1 to 4 and an accuracy of 1 to 8, which is even for "
        "central differences; not {} and {}",
        options.order, options.accuracy);
  }
  grid.check_axis(coordinate);
  // The product of `order` sums over the axes, multiplied out.
  const auto terms = static_cast<std::size_t>(std::pow(grid.axes, options.order));
  for (std::size_t term = 0; term < terms; ++term) {
    std::array<std::size_t, 3> orders{};
    double factor = 1;
    for (std::size_t k = 0, rest = term; k < options.order; ++k, rest /= grid.axes) {
      ++orders.at(rest % grid.axes);
      factor *= grid.to_cell[rest % grid.axes][coordinate];
    }
    Stencil part{{Offset(grid.axes), factor}};
    for (std::size_t axis = 0; axis < grid.axes; ++axis) {
      DerivativeOptions turned = options;
      if (!central && grid.to_cell[axis][coordinate] < 0) {
        const bool forward = options.difference == Difference::forward;
        turned.difference = forward ? Difference::backward : Difference::forward;
      }
      part = along(part, axis, orders.at(axis), turned);
    }
    for (const auto& [offset, value] : part) sum[offset] += value;
  }
}

/// Terms of equal weight share one multiplication.
Expr applied(const Stencil& stencil, const std::function<Expr(const Offset&)>& value_at) {
  double largest = 0;
  for (const auto& [offset, value] : stencil) largest = std::max(largest, std::abs(value));
  std::map<double, Expr> groups;
  for (const auto& [offset, value] : stencil) {
    // What a rotation should have cancelled.
    if (std::abs(value) < 1e-15 * largest) continue;
    Expr& group = groups[std::abs(value)];
    group = value > 0 ? group + value_at(offset) : group - value_at(offset);
  }
  Expr sum = 0.0;
  for (const auto& [value, group] : groups) sum = sum + value * group;
  return sum;
}

Expr applied(const Stencil& stencil, const Expr& expr) {
  return applied(stencil, [&](const Offset& offset) { return shift(expr, offset); });
}

/// The flags of the fluid whose density or velocity is in the expression.
std::optional<Field> walls_in(const Expr& expr) {
  detail::FieldPointer flags;
  std::set<detail::FieldPointer> fields;
  detail::for_each_node({expr}, [&](const detail::Node& node) {
    if (node.field && node.field->holds_populations) flags = node.field->flags.lock();
    fields.insert(node.field);
  });
  if (!flags || !fields.contains(flags)) return {};
  return detail::Access::field(flags);
}

/// A flagged cell holds no flow, so the line or parabola on the other side goes on there.
Expr one_sided_at_walls(const Stencil& stencil, const Expr& expr, const Field& flags,
                        std::size_t order) {
  const Expr sum = applied(stencil, [&](const Offset& offset) {
    const Offset back = detail::opposite(offset);
    if (back == offset) return expr;
    const Expr before = shift(expr, back);
    Expr beyond = 2 * expr - before;
    if (order == 2) {
      const Offset far = detail::times(back, 2);
      beyond = where(detail::shift_or_nan(flags, far) != 0, beyond,
                     3 * (expr - before) + detail::shift_or_nan(expr, far));
    }
    return where(flags[offset] != 0, where(flags[back] != 0, expr, beyond), shift(expr, offset));
  });
  return where(flags != 0, 0, sum);
}

Expr differenced(const Stencil& stencil, const Expr& expr, const DerivativeOptions& options) {
  const bool is_narrow =
      options.order <= 2 && options.accuracy == 2 && options.difference == Difference::central;
  const std::optional<Field> flags = is_narrow ? walls_in(expr) : std::nullopt;
  return flags ? one_sided_at_walls(stencil, expr, *flags, options.order) : applied(stencil, expr);
}

}  // namespace

Expr derivative(const Expr& expr, std::size_t axis, const DerivativeOptions& options) {
  const auto& grid = detail::node_of(expr).grid;
  Stencil stencil;
  if (grid) add_derivative(stencil, *grid, axis, options);
  return differenced(stencil, expr, options);
}

std::vector<Expr> gradient(const Expr& expr, std::size_t accuracy) {
  const auto& grid = detail::node_of(expr).grid;
  if (!grid) refuse("{} is the same everywhere, so its gradient has no axes", to_string(expr));
  std::vector<Expr> result;
  result.reserve(grid->axes);
  for (std::size_t axis = 0; axis < grid->axes; ++axis) {
    result.push_back(derivative(expr, axis, {.accuracy = accuracy}));
  }
  return result;
}

Expr divergence(const std::vector<Expr>& vector, std::size_t accuracy) {
  Expr sum = 0.0;
  for (std::size_t axis = 0; axis < vector.size(); ++axis) {
    const auto& grid = detail::node_of(vector[axis]).grid;
    if (grid && grid->axes != vector.size()) {
      refuse("a divergence needs {} components, not {}", grid->axes, vector.size());
    }
    sum = sum + derivative(vector[axis], axis, {.accuracy = accuracy});
  }
  return sum;
}

Expr laplacian(const Expr& expr, std::size_t accuracy) {
  const auto& grid = detail::node_of(expr).grid;
  // In one weight for the centre, a fine axis would swallow a coarse one's digits.
  std::map<double, Stencil> by_spacing;
  const DerivativeOptions options{.order = 2, .accuracy = accuracy};
  for (std::size_t axis = 0; grid && axis < grid->axes; ++axis) {
    add_derivative(by_spacing[grid->domain.spacing[axis]], *grid, axis, options);
  }
  Expr sum = 0.0;
  for (const auto& [spacing, stencil] : by_spacing) sum = sum + differenced(stencil, expr, options);
  return sum;
}

}  // namespace ringlet::grid
