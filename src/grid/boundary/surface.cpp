#include "grid/boundary/surface.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ringlet::grid::detail {
namespace {

/// How far the outline is followed each way, in the longer side of a cell.
constexpr double smoothing = 6;
constexpr std::size_t most_outline_steps = 1024;

/// Whether the step at `k` is part of a side: one of several in a row, or the end of a thin plate.
bool is_side(const std::vector<Index>& steps, std::size_t k) {
  const bool has_both = k > 0 && k + 1 < steps.size();
  return (k > 0 && steps[k - 1] == steps[k]) ||
         (k + 1 < steps.size() && steps[k + 1] == steps[k]) ||
         (has_both && steps[k - 1] == -steps[k + 1]);
}

}  // namespace

std::optional<bool> Surface::is_solid(const Index& cell) const {
  const Index at = grid_.wrapped(cell);
  std::int64_t place = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (at[axis] < 0 || at[axis] >= grid_.size[axis]) return {};
    place = place * grid_.size[axis] + at[axis];
  }
  return flags_[place] != 0;
}

std::vector<Index> Surface::outline(Index cell, Index normal, Index tangent, double length) const {
  std::vector<Index> steps;
  // One more than is needed shows whether the last is part of a side.
  for (int beyond = 0; beyond < 2 && steps.size() < most_outline_steps;) {
    const std::optional<bool> ahead = is_solid(cell + tangent);
    if (!ahead) break;
    if (*ahead) {
      tangent = -std::exchange(normal, tangent);
    } else if (is_solid(cell + tangent + normal).value_or(true)) {
      cell = cell + tangent;
    } else {
      cell = cell + tangent + normal;
      tangent = std::exchange(normal, -tangent);
    }
    steps.push_back(tangent);
    length -= grid_.length(tangent);
    if (length <= 0) ++beyond;
  }
  return steps;
}

double Surface::slope(const Index& cell, const Index& normal, const Index& tangent) const {
  const double width = grid_.length(tangent);
  const double height = grid_.length(normal);
  const double length = smoothing * std::max(width, height);
  std::vector<Index> steps = outline(cell, normal, -tangent, length);
  std::ranges::reverse(steps);
  for (Index& step : steps) step = -step;
  const std::size_t own = steps.size();
  steps.push_back(tangent);
  for (const Index& step : outline(cell, normal, tangent, length)) steps.push_back(step);

  // The outline's weight falls as 1 + cos from the middle of the face. This is its integral.
  const auto weight_to = [&](double far) {
    const double angle = std::numbers::pi * std::min(far / length, 1.0);
    return angle + std::sin(angle);
  };
  double run = 2 * weight_to(width / 2);
  double rise = 0;
  for (const std::ptrdiff_t way : {-1, 1}) {
    double far = width / 2;
    for (std::size_t k = own + way; k < steps.size(); k += way) {
      if (steps[k] != steps[k - way] && is_side(steps, k) && is_side(steps, k - way)) break;
      const bool is_level = steps[k] == tangent || steps[k] == -tangent;
      const double near = std::exchange(far, far + (is_level ? width : height));
      const double part = weight_to(far) - weight_to(near);
      (is_level ? run : rise) += steps[k] == tangent || steps[k] == normal ? part : -part;
    }
  }
  return rise == 0 ? 0 : rise / run;
}

double Surface::cosine(const Index& cell, const Index& direction) const {
  if (std::ranges::count(direction, 0) != 2 || !is_solid(cell + direction)) return 1;
  double squares = 1;
  for (std::size_t axis = 0; axis < grid_.axes; ++axis) {
    if (direction[axis] != 0) continue;
    Index tangent{};
    tangent[axis] = 1;
    squares += std::pow(slope(cell, direction, tangent), 2);
  }
  return 1 / std::sqrt(squares);
}

}  // namespace ringlet::grid::detail
