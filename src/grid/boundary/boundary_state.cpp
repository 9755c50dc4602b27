#include "grid/boundary/boundary_state.hpp"

#include <algorithm>
#include <numeric>

#include "grid/boundary/condition_parts.hpp"
#include "grid/kernel/hazards.hpp"

namespace ringlet::grid::detail {
namespace {

constexpr std::size_t most_conditions = 255;

bool is_same(const Condition& a, const Condition& b) {
  return &Access::parts(a) == &Access::parts(b);
}

std::vector<Offset> checked_directions(const DataHandling& data, const Field& field,
                                       std::vector<Offset> given) {
  const Grid& grid = *Access::data(data)->grid;
  const FieldState& state = *Access::state(field);
  require_same_grid(grid, *state.grid, fmt::format("array '{}'", state.name));
  if (state.format.ghosts == 0)
    refuse("boundaries need a ghost layer, and '{}' has none", state.name);
  if (given.empty()) {
    const std::size_t all = std::array{1U, 4U, 13U}.at(grid.axes - 1);
    for (const Offset& link :
         stored_links(grid.axes, state.format.links > 0 ? state.format.links : all)) {
      given.insert(given.end(), {link, opposite(link)});
    }
  }
  for (const Offset& direction : given) {
    const Index step = grid.index_of(direction);
    const auto is_far = [](int cells) { return cells < -1 || cells > 1; };
    if (step == Index{} || std::ranges::any_of(direction, is_far) ||
        std::ranges::count(given, direction) > 1) {
      refuse("the directions of links must lead to different neighbours, and {} does not",
             grid.describe(step));
    }
  }
  return given;
}

}  // namespace

BoundaryState::BoundaryState(const DataHandling& handling, const Field& of,
                             std::vector<Offset> given)
    : data(handling),
      field(of),
      directions(checked_directions(data, field, std::move(given))),
      flags(data.add_array(field.name() + "_flags", {.dtype = DType::uint8, .ghost_layers = 1})),
      name(fmt::format("boundaries of '{}'", field.name())) {
  Access::state(flags)->holds_flags = true;
}

int BoundaryState::add(const Condition& condition) {
  for (const Registered& known : conditions_) {
    if (is_same(known.condition, condition)) return flag_of(condition);
  }
  if (conditions_.size() == most_conditions) {
    refuse("{}: there can be at most {} conditions", name, most_conditions);
  }
  const Grid& grid = *Access::state(field)->grid;
  const std::string owner = fmt::format("condition '{}'", condition.name());
  Registered added{condition};
  std::vector<Expr> values;
  for (const Offset& direction : directions) {
    const Rule& rule = added.rules.emplace_back(
        with_stored_targets(Access::parts(condition).rule(field, direction)));
    check_targets(owner, rule);
    for (const auto& [target, value] : rule) {
      if (node_of(target).field != Access::state(field)) {
        refuse("{}: it writes {}, and may write only '{}'", owner, to_string(target), field.name());
      }
      values.insert(values.end(), {target, value});
    }
  }
  added.columns = Interface(grid, owner, values, {}).link_columns();
  check_reach(grid, owner, values, grid.box_of({}));
  if (added.columns > 0 && !Access::parts(condition).data) {
    refuse("{}: it reads link_data, and has no function that gives it", owner);
  }
  parameters_.merge(parameters_in(values));
  conditions_.push_back(std::move(added));
  return static_cast<int>(conditions_.size());
}

int BoundaryState::flag_of(const Condition& condition) const {
  for (std::size_t k = 0; k < conditions_.size(); ++k) {
    if (is_same(conditions_[k].condition, condition)) return static_cast<int>(k) + 1;
  }
  refuse("{}: this condition '{}' has not been set anywhere", name, condition.name());
}

const LinkList& BoundaryState::link_list() {
  FieldState& state = *Access::state(flags);
  if (links_version_ != state.changes) {
    links_ = LinkList(state, directions);
    links_version_ = state.changes;
    is_compiled_ = has_data_ = false;
  }
  return links_;
}

Links BoundaryState::links_of(int flag) {
  return described(link_list().whole(flag).entries);
}

Links BoundaryState::described(const std::vector<cl_int4>& entries) const {
  const Grid& grid = *Access::state(field)->grid;
  Links links{entries.size()};
  for (const cl_int4& entry : entries) {
    const Offset& direction = directions[entry.s[3] % labels_per_flag];
    std::array<double, 3> middle{};
    for (std::size_t axis = 0; axis < grid.axes; ++axis) {
      middle[axis] = entry.s[axis] + direction[axis] / 2.0;
    }
    for (std::size_t axis = 0; axis < grid.axes; ++axis) {
      links.cells.push_back(entry.s[axis]);
      links.directions.push_back(direction[axis]);
      links.midpoints.push_back(grid.position(middle, axis));
    }
  }
  return links;
}

std::optional<BoundaryState::Compiled> BoundaryState::compile() {
  const FieldState& state = *Access::state(field);
  Cases<std::vector<Expr>> values;
  Cases<Scatter::Targets> targets;
  for (const int label : links_.labels()) {
    const auto flag = static_cast<std::size_t>(label / labels_per_flag);
    if (flag > conditions_.size()) {
      refuse("{}: '{}' holds the flag {}, but only {} conditions have been set", name, flags.name(),
             flag, conditions_.size());
    }
    const Offset& step = directions[label % labels_per_flag];
    const Rule& rule = conditions_[flag - 1].rules[label % labels_per_flag];
    const ConditionParts& parts = Access::parts(conditions_[flag - 1].condition);
    if (rule.empty() && !parts.misplaced.empty()) {
      refuse("condition '{}': {}", parts.name, parts.misplaced);
    }
    values[label] = values_of(rule);
    targets[label] = {targets_of(rule),
                      std::inner_product(step.begin(), step.end(), step.begin(), 0),
                      parts.spares_the_domain};
  }
  if (std::ranges::all_of(values, [](const auto& one) { return one.second.empty(); })) return {};
  ListEvaluation evaluation(*state.grid, name, values, state.format.dtype);
  const std::size_t width = evaluation.width();
  return Compiled{std::move(evaluation), Scatter(state, links_, targets, width)};
}

algo::AnyArray BoundaryState::gather_data(const Interface& interface) {
  const std::size_t width = interface.link_columns();
  std::vector<double> all(links_.entries().size() * width);
  for (int flag = 1; width > 0 && flag <= static_cast<int>(conditions_.size()); ++flag) {
    const Registered registered = conditions_[flag - 1];
    if (registered.columns == 0 || !links_.has_flag(flag)) continue;
    const LinkList::Whole whole = links_.whole(flag);
    std::vector<double> given;
    const std::size_t count = whole.entries.size();
    in_step(Access::data(data)->options.ranks,
            fmt::format("the data of condition '{}'", registered.condition.name()), [&] {
              given = Access::parts(registered.condition).data(described(whole.entries));
              if (links_version_ != Access::state(flags)->changes || !is_compiled_) {
                refuse("condition '{}': its data function must not change the flags",
                       registered.condition.name());
              }
              if (given.size() % count != 0 || given.size() / count < registered.columns) {
                refuse(
                    "condition '{}': it reads {} numbers for each of {} links, and its data has {} "
                    "in all",
                    registered.condition.name(), registered.columns, count, given.size());
              }
            });
    const std::size_t begin = links_.range_of(flag).first;
    for (std::size_t k = 0; k < whole.own.size(); ++k) {
      std::copy_n(&given[whole.own[k] * (given.size() / count)],
                  std::min(registered.columns, width), &all[(begin + k) * width]);
    }
  }
  if (interface.real() == DType::float64) return algo::upload(data.queue(), all);
  return algo::upload(data.queue(), std::vector<float>(all.begin(), all.end()));
}

void BoundaryState::apply(const Bindings& bindings) {
  if (conditions_.empty() && Access::state(flags)->changes == 0) return;
  link_list();
  if (!is_compiled_) compiled_ = compile();
  is_compiled_ = true;
  if (!compiled_) return;
  if (!has_data_) link_data_ = gather_data(compiled_->evaluation.interface());
  has_data_ = true;
  FieldState& state = *Access::state(field);
  compiled_->evaluation(*state.grid, bindings, links_.entries(), link_data_,
                        compiled_->scatter.results());
  compiled_->scatter(state);
}

}  // namespace ringlet::grid::detail
