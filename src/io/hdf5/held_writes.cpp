#include "io/hdf5/held_writes.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ringlet::io::hdf5 {
namespace {

/// Of a B-tree's node, from 1 at its leaves. A group's list of links lies below those.
int height_of(std::span<const std::byte> node) {
  const bool is_tree = node.size() > 5 && std::memcmp(node.data(), "TREE", 4) == 0;
  return is_tree ? 1 + std::to_integer<int>(node[5]) : 0;
}

}  // namespace

HeldWrites::Blocks::const_iterator HeldWrites::first_reaching(std::uint64_t offset) const {
  const auto next = blocks_.lower_bound(offset);
  if (next == blocks_.begin()) return next;
  const auto before = std::prev(next);
  return before->first + before->second.bytes.size() > offset ? before : next;
}

bool HeldWrites::hold(Kind kind, std::uint64_t offset, std::span<const std::byte> bytes) {
  const bool is_held = is_holding_ && blocks_.contains(offset);
  forget(offset, bytes.size());
  Block& block = blocks_[offset] = {kind, {}, is_held};
  if (is_held) block.bytes.assign(bytes.begin(), bytes.end());
  return is_held;
}

void HeldWrites::forget(std::uint64_t offset, std::size_t size) {
  blocks_.erase(first_reaching(offset), blocks_.lower_bound(offset + size));
}

void HeldWrites::overlay(std::uint64_t offset, std::span<std::byte> bytes) const {
  const std::uint64_t end = offset + bytes.size();
  for (auto block = first_reaching(offset); block != blocks_.end() && block->first < end; ++block) {
    const std::vector<std::byte>& held = block->second.bytes;
    const std::uint64_t from = std::max(offset, block->first);
    const std::uint64_t to = std::min<std::uint64_t>(end, block->first + held.size());
    if (from < to) std::memcpy(&bytes[from - offset], &held[from - block->first], to - from);
  }
}

HeldWrites::Patches HeldWrites::take() {
  std::vector<Blocks::value_type*> waiting;
  for (Blocks::value_type& block : blocks_) {
    if (std::exchange(block.second.is_waiting, false)) waiting.push_back(&block);
  }
  // A node that splits gives up entries, so its parent must point to their new place first.
  std::ranges::stable_sort(waiting, {}, [](const Blocks::value_type* block) {
    return std::pair(block->second.kind, -height_of(block->second.bytes));
  });
  Patches patches;
  for (const Blocks::value_type* block : waiting) {
    (block->second.kind == Kind::header ? patches.headers : patches.indices)
        .push_back({block->first, block->second.bytes});
  }
  return patches;
}

}  // namespace ringlet::io::hdf5
