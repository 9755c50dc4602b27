#pragma once

#include <cstddef>
#include <string>
#include <type_traits>

#include "ringlet/core/dtype.hpp"

namespace ringlet::algo {

/// The type of an array's elements: a number, or a vector of 2, 3, 4, 8 or 16 numbers.
struct Type {
  DType dtype = DType::float32;
  std::size_t lanes = 1;

  /// Bytes per element. As in OpenCL, three lanes take the room of four.
  std::size_t size() const;

  /// OpenCL C's name: "uint", "float4".
  std::string name() const;

  bool operator==(const Type&) const = default;
};

/// The Type of a number, or of one of OpenCL's vectors such as cl_float4.
template <class T>
constexpr Type type_of() {
  if constexpr (std::is_same_v<T, char>) {
    return {DType::int8};  // OpenCL's char is signed on every host.
  } else if constexpr (std::is_arithmetic_v<T>) {
    return {dtype_of<T>()};
  } else {
    using Lane = std::remove_extent_t<decltype(T::s)>;
    return {dtype_of<Lane>(), sizeof(T) / sizeof(Lane)};
  }
}

}  // namespace ringlet::algo
