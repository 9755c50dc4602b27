#include "grid/kernel/copies.hpp"

#include "grid/kernel/hazards.hpp"

namespace ringlet::grid::detail {
namespace {

bool covers_the_domain(const Grid& grid, const KernelOptions& options) {
  if (options.cells) return false;
  const Box box = grid.box_of(options.slice.value_or(Slice()));
  for (std::size_t axis = 0; axis < grid.axes; ++axis) {
    if (box.step[axis] > 1 || box.begin[axis] > 0 || box.last(axis) < grid.size[axis] - 1) {
      return false;
    }
  }
  return true;
}

std::optional<Copy> copy_into(const FieldPointer& target, const Rule& rule) {
  Copy copy{target, nullptr, true};
  std::vector<Expr> values;
  for (const auto& [place, value] : rule) {
    const Node& written = node_of(place);
    if (written.field != target || written.offset != Index{}) continue;
    values.push_back(value);
    copy.is_exact &= node_of(value).op == Op::access && node_of(value).whole == written.whole;
  }
  bool is_copy = values.size() == target->format.values_each && target->format.links == 0;
  for_each_node(values, [&](const Node& node) {
    if (!copy.source) copy.source = node.field;
    is_copy &= node.op != Op::cell && node.op != Op::lookup && node.offset == Index{} &&
               (!node.field || node.field == copy.source);
  });
  if (!is_copy || !copy.source || target->format.ghosts > copy.source->format.ghosts) return {};
  return copy;
}

}  // namespace

bool Copy::keeps(const Obstacles& obstacles) const {
  // A function of a value that is mirrored or held is that too.
  return is_exact || (!obstacles.values && !obstacles.kinds.contains(Face::odd));
}

std::vector<Copy> copies_in(const Grid& grid, const Rule& rule, const KernelOptions& options) {
  std::vector<Copy> copies;
  std::set<FieldPointer> seen;
  for (const Expr& target : targets_of(rule)) {
    const FieldPointer& field = node_of(target).field;
    if (!seen.insert(field).second) continue;
    const std::optional<Copy> copy = copy_into(field, rule);
    if (copy && covers_the_domain(grid, options)) copies.push_back(*copy);
  }
  return copies;
}

}  // namespace ringlet::grid::detail
