#include "grid/expression/rewriting.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

namespace ringlet::grid::detail {
namespace {

// A device need take only 1024 bytes of arguments.
constexpr std::size_t most_carried_numbers = 64;

/// Is given a node as it was, and the same with its new operands.
using Change = std::function<Expr(const Node& old, const Expr& expr)>;
using Rebuilt = std::unordered_map<const Node*, Expr>;

Expr rebuilt(const Expr& expr, const Change& change, Rebuilt& done) {
  const Node& node = node_of(expr);
  if (const auto found = done.find(&node); found != done.end()) return found->second;
  std::vector<Expr> operands;
  operands.reserve(node.operands.size());
  for (const Expr& operand : node.operands) operands.push_back(rebuilt(operand, change, done));
  return done[&node] = change(node, operands.empty() ? expr : with_operands(node, operands));
}

std::vector<Expr> rebuilt(const std::vector<Expr>& values, const Change& change) {
  Rebuilt done;
  std::vector<Expr> results;
  results.reserve(values.size());
  for (const Expr& value : values) results.push_back(rebuilt(value, change, done));
  return results;
}

}  // namespace

Expr with_operands(const Node& node, const std::vector<Expr>& operands) {
  if (node.op == Op::named) return named(node.name, operands[0]);
  if (node.op == Op::convert) return converted(operands[0], node.kind);
  if (node.op == Op::call) return call(node.name, operands);
  if (node.op != Op::lookup) return apply(node.op, operands);
  Node copy = node;
  copy.operands = operands;
  return make(std::move(copy));
}

std::vector<Expr> with_leaves(const std::vector<Expr>& values,
                              const std::function<Expr(const Expr&)>& leaf) {
  return rebuilt(values, [&](const Node& old, const Expr& expr) {
    return old.operands.empty() ? leaf(expr) : expr;
  });
}

std::vector<Expr> with_lookups(const std::vector<Expr>& values,
                               const std::function<Expr(const Expr&)>& lookup) {
  return rebuilt(values, [&](const Node& old, const Expr& expr) {
    return old.op == Op::lookup ? lookup(expr) : expr;
  });
}

std::vector<Expr> with_numbers_as_parameters(const std::vector<Expr>& values) {
  std::map<std::tuple<Kind, std::uint64_t, std::int64_t>, Expr> known;
  return with_leaves(values, [&](const Expr& leaf) {
    Node node = node_of(leaf);
    if (node.op != Op::constant || node.kind == Kind::boolean) return leaf;
    const std::tuple key(node.kind, std::bit_cast<std::uint64_t>(node.real), node.whole);
    if (const auto found = known.find(key); found != known.end()) return found->second;
    if (known.size() == most_carried_numbers) return leaf;
    node.op = Op::parameter;
    node.name = fmt::format("/{}", known.size());
    return known[key] = make(std::move(node));
  });
}

bool carries_its_value(const Node& parameter) {
  return parameter.name.starts_with('/');
}

std::string fingerprint(const std::vector<Expr>& values) {
  std::unordered_map<const Node*, std::string> prints;
  for_each_node(values, [&](const Node& node) {
    std::string text = fmt::format("{} {} {} {} {} {} {} {}", static_cast<int>(node.op), node.real,
                                   node.whole, node.offset[0], node.offset[1], node.offset[2],
                                   node.name, node.field ? node.field->name : "");
    for (const Expr& operand : node.operands) text += prints.at(&node_of(operand));
    prints[&node] = fingerprint(text);
  });
  std::string all;
  for (const Expr& value : values) all += prints.at(&node_of(value));
  return fingerprint(all);
}

std::string fingerprint(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char byte : bytes) hash = (hash ^ static_cast<std::uint8_t>(byte)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

}  // namespace ringlet::grid::detail
