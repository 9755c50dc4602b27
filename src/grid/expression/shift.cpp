#include <unordered_map>

#include "grid/expression/rewriting.hpp"

namespace ringlet::grid {
namespace {

using detail::Index;
using detail::Node;
using detail::node_of;
using detail::Op;

/// Builds an expression again, with other values for its cells and arrays.
class Rewriter {
 public:
  using Leaf = std::function<Expr(const Expr& leaf, const Index& offset)>;

  Rewriter(const Index& offset, Leaf leaf) : offset_(offset), leaf_(std::move(leaf)) {}

  Expr operator()(const Expr& expr) {
    const Node& node = node_of(expr);
    if (!node.grid) return expr;
    if (const auto found = done_.find(&node); found != done_.end()) return found->second;
    std::vector<Expr> operands;
    operands.reserve(node.operands.size());
    for (const Expr& operand : node.operands) operands.push_back((*this)(operand));
    Expr result = operands.empty() ? leaf_(expr, offset_) : detail::with_operands(node, operands);
    done_.emplace(&node, result);
    return result;
  }

 private:
  Index offset_;
  Leaf leaf_;
  std::unordered_map<const Node*, Expr> done_;
};

Expr rewrite(const Expr& expr, const Offset& offset, Rewriter::Leaf leaf) {
  const Node& node = node_of(expr);
  return node.grid ? Rewriter(node.grid->index_of(offset), std::move(leaf))(expr) : expr;
}

Expr shifted(const Expr& leaf, const Index& offset) {
  Node node = node_of(leaf);
  if (node.op == Op::cell) return leaf + offset.at(node.whole);
  node.offset = detail::operator+(node.offset, offset);
  return detail::make(std::move(node));
}

}  // namespace

Expr shift(const Expr& expr, const Offset& offset) {
  return rewrite(expr, offset, shifted);
}

Expr detail::shift_or_nan(const Expr& expr, const Offset& offset) {
  return rewrite(expr, offset, [](const Expr& leaf, const Index& step) {
    Node node = node_of(shifted(leaf, step));
    if (node.op == Op::access) node.name = "guarded";
    return make(std::move(node));
  });
}

Expr detail::at_neighbour(const Expr& expr, const Offset& offset) {
  return rewrite(expr, offset, [](const Expr& leaf, const Index& step) {
    const Node& node = node_of(leaf);
    const bool wraps =
        node.op == Op::cell && node.grid->periodic.at(node.whole) && step.at(node.whole) != 0;
    return wraps ? shifted(leaf, step) % node.grid->size.at(node.whole) : shifted(leaf, step);
  });
}

Expr midway(const Expr& expr, const Offset& offset) {
  return rewrite(expr, offset, [](const Expr& leaf, const Index& step) {
    const Node& node = node_of(leaf);
    if (node.op != Op::cell) return (leaf + shifted(leaf, step)) / 2;
    const std::int64_t cells = step.at(node.whole);
    return cells % 2 == 0 ? leaf + cells / 2 : leaf + static_cast<double>(cells) / 2;
  });
}

}  // namespace ringlet::grid
