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
  const detail::Grid& grid = grid_of(*state_);
  grid.check_axis(side.axis);
  if (grid.periodic[side.axis]) refuse("axis {} is periodic, and so has no sides", side.axis);
  Slice slice{std::vector<Range>(grid.axes), 1};
  slice.ranges[side.axis] = side.end == Side::low ? 0 : -1;
  set(condition, slice);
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
  state_->data.compile({{cell, where(inside, state_->add(condition), cell)}},
                       {.slice = Slice{.ghosts = 1}, .name = "set flags"})(bindings);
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
