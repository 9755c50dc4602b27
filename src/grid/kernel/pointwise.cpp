#include "grid/kernel/pointwise.hpp"

#include <algorithm>

#include "algo/toolbox.hpp"
#include "grid/kernel/body.hpp"
#include "grid/kernel/hazards.hpp"

namespace ringlet::grid::detail {
namespace {

algo::Elementwise build(const Grid& grid, const Interface& interface, const std::string& name,
                        const std::string& more_parameters, const std::string& body) {
  return algo::detail::elementwise(grid.queue,
                                   {interface.declarations() + more_parameters, body,
                                    "#define RL_RESTRICT\n" + interface.macros(false), name});
}

template <class T, class Statements>
std::string by_label(const Cases<T>& cases, Statements statements) {
  std::string text =
      "const int4 entry = entries[i];\nconst Index x = entry.x, y = entry.y, z = entry.z;\n"
      "switch (entry.w) {\n";
  for (const auto& [label, one] : cases) {
    text += fmt::format("case {}: {{\n{}  break;\n}}\n", label, statements(one));
  }
  return text + "}";
}

std::vector<Expr> joined(const Cases<std::vector<Expr>>& cases) {
  std::vector<Expr> all;
  for (const auto& [label, values] : cases) all.insert(all.end(), values.begin(), values.end());
  return all;
}

cl_long4 vector_of(const Index& index) {
  return {{index[0], index[1], index[2], 0}};
}

}  // namespace

ListUpdate::ListUpdate(const Grid& grid, const Interface& interface, const Cases<Rule>& rules,
                       bool watched, const std::string& name)
    : kernel_(build(grid, interface, name, "const int4* entries, uint* alarm, uint code",
                    by_label(rules, [&](const Rule& rule) {
                      return Body(grid, interface).of_rule(rule, watched);
                    }))) {}

void ListUpdate::operator()(const compute::Queue& queue, const Interface::Bound& bound,
                            const Entries& entries, const Alarm& alarm) const {
  auto arguments = bound.list<algo::Argument>();
  arguments.insert(arguments.end(), {entries, alarm.buffer, alarm.code});
  kernel_.enqueue(queue, algo::Count{entries.size()}, arguments);
}

ListEvaluation::ListEvaluation(const Grid& grid, const std::string& name,
                               const Cases<std::vector<Expr>>& values, DType result)
    : interface_(grid, name, joined(values), {}, result) {
  for (const auto& [label, some] : values) width_ = std::max(width_, some.size());
  kernel_ =
      build(grid, interface_, name,
            fmt::format("const int4* entries, const {}* link, {}* results",
                        compute::opencl_name(interface_.real()), compute::opencl_name(result)),
            fmt::format("link += i * {};\nresults += i * {};\n{}", interface_.link_columns(),
                        width_, by_label(values, [&](const std::vector<Expr>& some) {
                          return Body(grid, interface_).of_results(some, result);
                        })));
}

void ListEvaluation::operator()(const Grid& grid, const Bindings& bindings, const Entries& entries,
                                const algo::AnyArray& link_data,
                                const algo::AnyArray& results) const {
  const Interface::Bound bound = interface_.bind(bindings);
  Exchange(grid, interface_.needs(bound)).finish();
  const algo::AnyArray link = link_data.reinterpret({interface_.real()});
  auto arguments = bound.list<algo::Argument>();
  arguments.insert(arguments.end(), {entries, link, results});
  kernel_->enqueue(grid.queue, algo::Count{entries.size()},
                   arguments);  // NOLINT(*-optional-access)
}

DType natural_type(const Interface& interface, const std::vector<Expr>& values) {
  Kind kind = Kind::boolean;
  for (const Expr& value : values) kind = std::max(kind, node_of(value).kind);
  return kind == Kind::real      ? interface.real()
         : kind == Kind::integer ? DType::int64
                                 : DType::uint8;
}

Spread evaluate(Data& data, std::optional<DType> result, const std::vector<Expr>& values,
                const Slice& slice, const Bindings& bindings) {
  const Grid& grid = *data.grid;
  const Interface interface(grid, "evaluate", values, {}, result);
  if (values.empty()) interface.refuse("there is no expression");
  if (slice.component) interface.refuse("an expression has no components");
  if (interface.link_columns() > 0) interface.refuse("link_data is for boundary conditions");
  const Box box = grid.box_of(slice);
  Box reached = box;
  std::string cell;
  for (std::size_t axis = grid.axes; axis-- > 0;) {
    cell +=
        fmt::format("Index {0} = begin.{0} + rest % counts.{0} * steps.{0};\nrest /= counts.{0};\n",
                    "xyz"[axis]);
    if (!grid.periodic[axis]) continue;
    if (grid.wraps[axis]) {
      cell += fmt::format("{0} = ({0} % {1} + {1}) % {1};\n", "xyz"[axis], grid.size[axis]);
    }
    if (box.begin[axis] >= 0 && box.last(axis) < grid.size[axis]) continue;
    reached.begin[axis] = 0;
    reached.count[axis] = grid.size[axis];
    reached.step[axis] = 1;
  }
  check_reach(grid, interface.name(), values, reached);
  check_bindings(interface.name(), interface.names(), bindings);

  const DType dtype = result.value_or(natural_type(interface, values));
  const algo::Elementwise kernel =
      build(grid, interface, interface.name(),
            fmt::format("long4 begin, long4 counts, long4 steps, {}* results",
                        compute::opencl_name(dtype)),
            fmt::format("long rest = i;\n{}results += i * {};\n{}", cell, values.size(),
                        Body(grid, interface).of_results(values, dtype)));
  const Interface::Bound bound = interface.bind(bindings);
  Exchange(grid, interface.needs(bound)).finish();
  const auto fill = [&](const Box& piece, const algo::AnyArray& results) {
    const std::array vectors{vector_of(piece.begin), vector_of(piece.count), vector_of(piece.step)};
    auto arguments = bound.list<algo::Argument>();
    arguments.insert(arguments.end(), {vectors[0], vectors[1], vectors[2], results});
    kernel.enqueue(grid.queue, algo::Count{piece.size()}, arguments);
  };
  return {data.grid, "expressions", box, {dtype}, values.size(), fill};
}

}  // namespace ringlet::grid::detail
