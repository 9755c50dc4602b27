#include "algo/checks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compute/state.hpp"

namespace ringlet::algo::detail {
namespace {

Region region_of(const AnyArray& array) {
  const std::size_t size = array.type().size();
  return detail::region_of(*compute::detail::Access::memory(array.buffer()), array.offset() * size,
                           array.size() * size);
}

}  // namespace

Region region_of(const compute::detail::Memory& memory, std::size_t offset, std::size_t bytes) {
  const compute::detail::Allocation* whole = compute::detail::Access::allocation(memory);
  if (whole == nullptr) return {};
  const std::size_t begin = whole->origin + offset;
  return {whole->parent != nullptr ? whole->parent : whole->handle.get(), begin, begin + bytes};
}

bool Region::overlaps(const Region& other) const {
  return buffer == other.buffer && std::max(begin, other.begin) < std::min(end, other.end);
}

Type bits_of(Type type) {
  const std::size_t size = type.size();
  if (size == 1) return {DType::uint8};
  if (size == 2) return {DType::uint16};
  if (size == 4) return {DType::uint32};
  return {DType::uint64, size / 8};
}

bool overlap(const AnyArray& a, const AnyArray& b) {
  return region_of(a).overlaps(region_of(b));
}

void Checks::refuse(std::string_view cause) const {
  throw ArgumentError(fmt::format("{}: {}", function_, cause));
}

void Checks::reachable(Named a) const {
  if (!compute::detail::belongs_to(a.array.buffer(), queue_.context())) {
    refuse(fmt::format("'{}' is an array of another device or context", a.name));
  }
}

void Checks::computable(Named a) const {
  reachable(a);
  if (a.array.type().dtype == DType::float64 && !queue_.device().fp64) {
    throw compute::DeviceError(fmt::format("{}: '{}' holds doubles, and {} has no double precision",
                                           function_, a.name, queue_.device().name));
  }
}

void Checks::numbers(Named a) const {
  if (a.array.type().lanes != 1) {
    refuse(fmt::format("'{}' must hold numbers, not {} vectors", a.name, a.array.type().name()));
  }
}

void Checks::integers(Named a) const {
  if (a.array.type().lanes != 1 || is_float(a.array.type())) {
    refuse(fmt::format("'{}' must hold integers, not {}", a.name, a.array.type().name()));
  }
}

void Checks::type(Named a, Type wanted) const {
  if (a.array.type() != wanted) {
    refuse(fmt::format("'{}' must hold {}, not {}", a.name, wanted.name(), a.array.type().name()));
  }
}

void Checks::size(Named a, std::size_t wanted) const {
  if (a.array.size() != wanted) {
    refuse(fmt::format("'{}' must have a size of {}, not {}", a.name, wanted, a.array.size()));
  }
}

void Checks::same_size(Named a, Named b) const {
  if (a.array.size() != b.array.size()) {
    refuse(fmt::format("'{}' has {} elements and '{}' has {}", a.name, a.array.size(), b.name,
                       b.array.size()));
  }
}

void Checks::apart(Named a, Named b) const {
  if (overlap(a.array, b.array)) {
    refuse(fmt::format("'{}' and '{}' must not overlap", a.name, b.name));
  }
}

void Checks::apart_or_same(Named a, Named b) const {
  if (overlap(a.array, b.array) && region_of(a.array) != region_of(b.array)) {
    refuse(fmt::format("'{}' and '{}' must be the same array, or not overlap", a.name, b.name));
  }
}

void Checks::convertible(Named from, Named to) const {
  const Type source = from.array.type();
  const Type target = to.array.type();
  if (source.lanes != target.lanes) {
    refuse(fmt::format("'{}' holds {} and '{}' holds {}, with other lanes", from.name,
                       source.name(), to.name, target.name()));
  }
}

}  // namespace ringlet::algo::detail
