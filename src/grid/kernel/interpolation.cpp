#include "grid/kernel/interpolation.hpp"

#include "grid/expression/rewriting.hpp"
#include "grid/kernel/reflection.hpp"

namespace ringlet::grid::detail {
namespace {

Index offset_of(std::size_t corner) {
  return {static_cast<std::int64_t>(corner & 1U), static_cast<std::int64_t>(corner >> 1U & 1U),
          static_cast<std::int64_t>(corner >> 2U & 1U)};
}

/// The cells around one position. Offsets count from the nearest open one, towards the others.
class Corners {
 public:
  Corners(const Node& lookup, const Obstacles& obstacles)
      : obstacles_(obstacles), axes_(lookup.grid->axes), is_upper_(axes_, false) {
    const Grid& grid = *lookup.grid;
    for (std::size_t axis = 0; axis < axes_; ++axis) {
      first_.push_back(lookup.operands[axes_ + axis]);
    }
    Expr most = 0.0;
    for (std::size_t corner = 0; corner < 1U << axes_; ++corner) {
      const Index offset = offset_of(corner);
      std::vector<Expr> cell;
      Expr weight = 1.0;
      Expr is_inside = true;
      for (std::size_t axis = 0; axis < axes_; ++axis) {
        const Expr& fraction = lookup.operands[2 * axes_ + axis];
        weight = weight * (offset[axis] == 1 ? fraction : 1 - fraction);
        cell.push_back(first_[axis] + offset[axis]);
        if (grid.periodic[axis]) continue;
        is_inside = is_inside && cell[axis] >= 0 && cell[axis] < grid.size[axis];
      }
      const Expr is_open = value_in(obstacles.faces, cell, 0) == static_cast<int>(Face::open);
      const Expr is_nearer = is_inside && is_open && weight > most;
      most = where(is_nearer, weight, most);
      for (std::size_t axis = 0; axis < axes_; ++axis) {
        is_upper_[axis] =
            offset[axis] == 1 ? is_nearer || is_upper_[axis] : !is_nearer && is_upper_[axis];
      }
    }
    has_open_ = most > 0;

    // Which way an offset points is not known until the kernel runs.
    std::erase_if(obstacles_.directions,
                  [&](const Index& step) { return !obstacles.directions.contains(-step); });
    for (std::size_t corner = 0; corner < 1U << axes_; ++corner) {
      seen_.push_back(seen_at(lookup.field, obstacles_, static_cast<std::size_t>(lookup.whole),
                              offset_of(corner)));
    }
    seen_ = with_leaves(seen_, [&](const Expr& leaf) { return looked_up(leaf); });
  }

  Expr value_of(const Expr& lookup) const {
    std::vector<Expr> left = seen_;
    for (std::size_t axis = 0; axis < axes_; ++axis) {
      const Expr is_level = node_of(lookup).offset[axis] == 1 ? is_upper_[axis] : !is_upper_[axis];
      for (std::size_t k = 0; 2 * k < left.size(); ++k) {
        left[k] = where(is_level, left[2 * k], left[2 * k + 1]);
      }
      left.resize(left.size() / 2);
    }
    return where(has_open_, left.front(), lookup);
  }

 private:
  Expr looked_up(const Expr& leaf) const {
    const Node& node = node_of(leaf);
    if (node.op != Op::access) return leaf;
    const auto place = static_cast<std::size_t>(node.whole);
    std::vector<Expr> cell;
    for (std::size_t axis = 0; axis < axes_; ++axis) {
      // A link's numbers are stored in its lower cell.
      const bool is_link =
          node.field == obstacles_.values && place / obstacles_.place_of(1, 1, 0) == axis;
      const std::int64_t steps = node.offset[axis];
      cell.push_back(first_[axis] + where(is_upper_[axis], (is_link ? 0 : 1) - steps, steps));
    }
    return value_in(node.field, cell, place);
  }

  Obstacles obstacles_;
  std::size_t axes_;
  std::vector<Expr> first_;
  std::vector<Expr> is_upper_;
  Expr has_open_;
  std::vector<Expr> seen_;
};

}  // namespace

std::vector<Expr> with_reflected_lookups(const std::vector<Expr>& values, const FieldPointer& field,
                                         const Obstacles& obstacles) {
  std::map<std::string, Corners> by_position;
  return with_lookups(values, [&](const Expr& lookup) {
    const Node& node = node_of(lookup);
    if (node.field != field || node.operands.size() == node.grid->axes ||
        obstacles.passing.contains(node.whole)) {
      return lookup;
    }
    const std::vector<Expr> position(node.operands.begin() + std::ssize(node.grid->domain.shape),
                                     node.operands.end());
    const std::string key = fmt::format("{} {}", fingerprint(position), node.whole);
    return by_position.try_emplace(key, node, obstacles).first->second.value_of(lookup);
  });
}

}  // namespace ringlet::grid::detail
