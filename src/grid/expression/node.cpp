#include "grid/expression/node.hpp"

#include <algorithm>
#include <unordered_set>

namespace ringlet::grid::detail {
namespace {

// Expressions are walked, and destroyed, by recursion.
constexpr std::size_t deepest = 2000;

std::string array_in(const Expr& expr) {
  std::string what = "a coordinate";
  for_each_node({expr}, [&](const Node& node) {
    if (node.field) what = fmt::format("array '{}'", node.field->name);
  });
  return what;
}

void visit_once(const Node& node, std::unordered_set<const Node*>& seen,
                const std::function<void(const Node&)>& visit) {
  if (!seen.insert(&node).second) return;
  for (const Expr& operand : node.operands) visit_once(node_of(operand), seen, visit);
  visit(node);
}

}  // namespace

Expr make(Node node) {
  for (const Expr& operand : node.operands) {
    require_value(operand);
    const Node& part = node_of(operand);
    node.depth = std::max(node.depth, part.depth + 1);
    if (!node.grid) node.grid = part.grid;
    if (part.grid && part.grid != node.grid) {
      require_same_grid(*node.grid, *part.grid, array_in(operand));
    }
  }
  if (node.depth > deepest) {
    refuse("an expression is nested more than {} deep; add up a long sum in parts", deepest);
  }
  return Access::expr(std::make_shared<const Node>(std::move(node)));
}

void require_value(const Expr& expr) {
  const Node& node = node_of(expr);
  if (node.op != Op::access || node.whole >= 0) return;
  refuse("array '{}' has {} values in a cell; choose one, as in {}({})", node.field->name,
         describe_shape(node.field->format.value_shape), describe_access(node),
         node.field->format.value_shape.size() == 1 ? "0" : "0, 0");
}

std::optional<double> constant_of(const Expr& expr) {
  const Node& node = node_of(expr);
  if (node.op != Op::constant) return std::nullopt;
  return node.kind == Kind::real ? node.real : static_cast<double>(node.whole);
}

Expr value_of(const Field& field, const Offset& offset, std::size_t place) {
  Node node = node_of(field[offset]);
  node.whole = static_cast<std::int64_t>(place);
  return make(std::move(node));
}

void for_each_node(const std::vector<Expr>& roots, const std::function<void(const Node&)>& visit) {
  std::unordered_set<const Node*> seen;
  for (const Expr& root : roots) visit_once(node_of(root), seen, visit);
}

std::string describe_access(const Node& access) {
  const std::vector<std::size_t>& shape = access.field->format.value_shape;
  std::string indices;
  auto rest = static_cast<std::size_t>(access.whole);
  for (std::size_t k = shape.size(); access.whole >= 0 && k-- > 0; rest /= shape[k]) {
    indices.insert(0, fmt::format("{}{}", rest % shape[k], indices.empty() ? "" : ", "));
  }
  return access.field->name + access.grid->describe(access.offset) +
         (indices.empty() ? "" : "(" + indices + ")");
}

}  // namespace ringlet::grid::detail
