#include "ringlet/grid/boundaries.hpp"

#include "grid/boundary/boundary_state.hpp"

namespace ringlet::grid {
namespace {

using detail::Access;
using detail::refuse;

const detail::Grid& grid_of(const detail::BoundaryState& state) {
  return *Access::state(state.flags)->grid;
}

}  // namespace

BoundaryHandling::BoundaryHandling(const DataHandling& data, const Field& field,
                                   const std::vector<Offset>& directions)
    : state_(std::make_shared<detail::BoundaryState>(data, field, directions)) {}

void BoundaryHandling::set(const Condition& condition, Side side) const {
  set(condition, grid_of(*state_).slice_of(side));
}

void BoundaryHandling::set(const Condition& condition, const Slice& slice) const {
  const detail::Box box = Access::state(state_->flags)->box_of(slice);
  if (box.size() > 0 && grid_of(*state_).without_images(box).size() == 0) {
    refuse("the slice holds only ghost cells of a periodic axis, which cannot have flags");
  }
  state_->data.fill(state_->flags.name(), state_->add(condition), slice);
}

void BoundaryHandling::set_where(const Condition& condition, const Expr& inside,
                                 const Bindings& bindings) const {
  const Expr cell = state_->flags;
  // Another array's ghost cells seldom mean anything, and would replace the flags of the sides.
  Slice slice{.ghosts = 1};
  detail::for_each_node({inside}, [&](const detail::Node& node) {
    if (node.field && node.field != Access::state(state_->flags)) slice.ghosts = 0;
  });
  state_->data.compile({{cell, where(inside, state_->add(condition), cell)}},
                       {.slice = slice, .name = "set flags"})(bindings);
}

void BoundaryHandling::set_mask(const Condition& condition, const std::vector<std::uint8_t>& mask,
                                std::size_t ghosts) const {
  const Slice slice{.ghosts = ghosts};
  auto flags = state_->data.gather<std::uint8_t>(state_->flags.name(), slice);
  if (mask.size() != flags.size()) {
    refuse("the mask has {} cells, and must have {}", mask.size(), flags.size());
  }
  const auto flag = static_cast<std::uint8_t>(state_->add(condition));
  for (std::size_t k = 0; k < mask.size(); ++k) flags[k] = mask[k] != 0 ? flag : flags[k];
  state_->data.assign(state_->flags.name(), flags, slice);
}

void BoundaryHandling::clear(const Slice& slice) const {
  state_->data.fill(state_->flags.name(), 0, slice);
}

void BoundaryHandling::clear(const Condition& condition) const {
  const Expr cell = state_->flags;
  state_->data.compile({{cell, where(is_flagged(condition), 0, cell)}},
                       {.slice = Slice{.ghosts = 1}, .name = "clear flags"})();
}

void BoundaryHandling::operator()(const Bindings& bindings) const {
  detail::check_bindings(state_->name, state_->parameters(), bindings);
  Access::data(state_->data)->pace();
  state_->apply(bindings);
}

void BoundaryHandling::refresh_data() const {
  state_->refresh_data();
}

Expr BoundaryHandling::is_flagged() const {
  return state_->flags != 0;
}

Expr BoundaryHandling::is_flagged(const Condition& condition) const {
  return state_->flags == state_->flag_of(condition);
}

Links BoundaryHandling::links(const Condition& condition) const {
  return state_->links_of(state_->flag_of(condition));
}

}  // namespace ringlet::grid
