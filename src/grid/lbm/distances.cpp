#include "grid/lbm/distances.hpp"

#include <algorithm>
#include <cmath>

namespace ringlet::grid::detail {
namespace {

/// The distance at the start and the end of each link of a flag, on all ranks.
std::vector<double> distances_at_links(BoundaryState& boundaries, int flag, const Expr& distance,
                                       const Bindings& bindings) {
  const FieldState& field = *Access::state(boundaries.field);
  const Grid& grid = *field.grid;
  Cases<std::vector<Expr>> ends;
  int label = flag * labels_per_flag;
  for (const Offset& direction : boundaries.directions) {
    ends[label++] = {distance, at_neighbour(distance, direction)};
  }
  const ListEvaluation evaluation(grid, boundaries.name, ends, field.format.dtype);
  if (evaluation.interface().link_columns() > 0) return {};
  const auto [begin, end] = boundaries.link_list().range_of(flag);
  const algo::AnyArray results(grid.queue.context(), {field.format.dtype}, 2 * (end - begin));
  evaluation(grid, bindings, boundaries.link_list().entries().slice(begin, end), {}, results);
  const auto widened = [&]<class Real>(Real /*type*/) {
    const std::vector<Real> values = algo::download(grid.queue, algo::Array<Real>(results));
    return std::vector<double>(values.begin(), values.end());
  };
  return share_joined(grid.blocks.ranks, "a check of distances",
                      field.format.dtype == DType::float32 ? widened(0.0F) : widened(0.0));
}

void check_ends(const std::vector<double>& ends) {
  constexpr std::string_view advice =
      "condition 'wall': its distance is {:.3g} in the fluid and {:.3g} in the flagged cell beside "
      "it; it must be positive in the fluid, and pass 0 where the flags begin";
  std::vector<double> changes;
  for (std::size_t k = 0; k < ends.size(); k += 2) {
    if (std::isnan(ends[k] - ends[k + 1])) refuse(advice, ends[k], ends[k + 1]);
    changes.push_back(std::abs(ends[k] - ends[k + 1]));
  }
  if (changes.empty()) return;
  // It need not be a true distance, so its usual change along a link stands for one cell.
  const auto middle = changes.begin() + std::ssize(changes) / 2;
  std::ranges::nth_element(changes, middle);
  const double cell = *middle;
  for (std::size_t k = 0; k < ends.size(); k += 2) {
    const double wet = ends[k];
    const double dry = ends[k + 1];
    const bool is_reversed = wet <= 0 && dry >= 0 && dry - wet > 0.75 * cell;
    if (is_reversed || wet < -1.5 * cell || dry > 1.5 * cell) refuse(advice, wet, dry);
  }
}

}  // namespace

void check_distances(BoundaryState& boundaries, const Bindings& bindings) {
  int flag = 0;
  for (const Registered& registered : boundaries.conditions()) {
    ++flag;
    const std::optional<Expr>& distance = Access::parts(registered.condition).distance;
    if (!distance || !boundaries.link_list().has_flag(flag)) continue;
    check_ends(distances_at_links(boundaries, flag, *distance, bindings));
  }
}

}  // namespace ringlet::grid::detail
