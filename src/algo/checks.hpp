#pragma once

#include <string_view>

#include "ringlet/algo/array.hpp"

namespace ringlet::algo::detail {

inline bool is_float(Type type) {
  return type.dtype == DType::float32 || type.dtype == DType::float64;
}

inline bool is_signed_integer(Type type) {
  return type.dtype == DType::int8 || type.dtype == DType::int16 || type.dtype == DType::int32 ||
         type.dtype == DType::int64;
}

/// The type of unsigned integers with the same bytes. Code that only moves elements uses it, so
/// that types share a program and doubles need no device that computes with them.
Type bits_of(Type type);

/// Where an array lies in a buffer that is no part of another.
struct Region {
  cl_mem buffer = nullptr;
  std::size_t begin = 0;
  std::size_t end = 0;

  bool overlaps(const Region& other) const;
  bool operator==(const Region&) const = default;
};

Region region_of(const compute::detail::Memory& memory, std::size_t offset, std::size_t bytes);

bool overlap(const AnyArray& a, const AnyArray& b);

/// An array, and what an error calls it.
struct Named {
  std::string_view name;
  const AnyArray& array;
};

/// The conditions of one function on its arrays. Each throws an ArgumentError that names them.
class Checks {
 public:
  Checks(std::string_view function, const compute::Queue& queue)
      : function_(function), queue_(queue) {}

  [[noreturn]] void refuse(std::string_view cause) const;

  /// Of the queue's context.
  void reachable(Named a) const;
  /// Reachable, and of a type that the device computes with: a DeviceError if not.
  void computable(Named a) const;
  void numbers(Named a) const;
  void integers(Named a) const;
  void type(Named a, Type wanted) const;
  void size(Named a, std::size_t wanted) const;
  void same_size(Named a, Named b) const;
  void apart(Named a, Named b) const;
  /// Either apart, or element for element in the same place.
  void apart_or_same(Named a, Named b) const;
  /// With as many lanes.
  void convertible(Named from, Named to) const;

 private:
  std::string_view function_;
  const compute::Queue& queue_;
};

}  // namespace ringlet::algo::detail
