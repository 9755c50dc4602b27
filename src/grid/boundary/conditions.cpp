#include "core/text.hpp"
#include "grid/expression/node.hpp"

namespace ringlet::grid {
namespace {

using detail::Access;
using detail::refuse;

/// The neighbour's value, from the cell's own and what the caller has given for that component.
using Formula =
    std::function<Expr(const Expr& own, const Expr& given, const Offset& direction, double length)>;

Condition for_each_component(const std::string& name, const std::vector<Expr>& given,
                             const Formula& formula) {
  return {name, [=](const Field& field, const Offset& direction) {
            const detail::FieldState& state = *Access::state(field);
            const std::size_t count = state.format.values_each;
            if (given.size() != 1 && given.size() != count) {
              refuse("condition '{}': it has {} values, and a cell of '{}' has {}", name,
                     given.size(), state.name, count);
            }
            const double length = state.grid->length(state.grid->index_of(direction));
            Rule rule;
            for (std::size_t k = 0; k < count; ++k) {
              const Expr own = detail::value_of(field, Offset(direction.size()), k);
              rule.push_back({shift(own, direction),
                              formula(own, given[given.size() == 1 ? 0 : k], direction, length)});
            }
            return rule;
          }};
}

}  // namespace

Condition::Condition(std::string name, RuleOf rule, DataOf data) {
  if (!rule) refuse("a condition needs a function that gives its rules");
  name = printable(name);
  parts_ = std::make_shared<Parts>(Parts{std::move(name), std::move(rule), std::move(data)});
}

Condition Condition::with_data(DataOf data) const {
  return {parts_->name, parts_->rule, std::move(data)};
}

const std::string& Condition::name() const {
  return parts_->name;
}

Expr link_data(std::size_t column) {
  if (column >= 4096) refuse("a link has at most 4096 numbers, so there is no number {}", column);
  return detail::make({.op = detail::Op::link_data,
                       .kind = detail::Kind::real,
                       .whole = static_cast<std::int64_t>(column)});
}

Condition dirichlet(const std::vector<Expr>& value, Placement placement) {
  return for_each_component(
      "dirichlet", value,
      [=](const Expr& own, const Expr& given, const Offset& direction, double /*length*/) {
        return placement == Placement::cell ? shift(given, direction)
                                            : 2 * midway(given, direction) - own;
      });
}

Condition neumann(const std::vector<Expr>& derivative) {
  return for_each_component(
      "neumann", derivative,
      [](const Expr& own, const Expr& given, const Offset& direction, double length) {
        const Expr rise = length * midway(given, direction);
        return detail::constant_of(rise) == 0 ? own : own + rise;
      });
}

}  // namespace ringlet::grid
