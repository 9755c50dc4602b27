#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

namespace ringlet {
inline namespace core {

/// The type of an array's elements, in the machine's byte order.
enum class DType { uint8, int8, uint16, int16, uint32, int32, uint64, int64, float32, float64 };

/// Bytes per element.
std::size_t size_of(DType dtype);

/// NumPy's name for the type.
std::string_view to_string(DType dtype);

/// The DType of an arithmetic C++ type.
template <class T>
constexpr DType dtype_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  constexpr bool is_signed = std::is_signed_v<T>;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::float32 : DType::float64;
  if (sizeof(T) == 1) return is_signed ? DType::int8 : DType::uint8;
  if (sizeof(T) == 2) return is_signed ? DType::int16 : DType::uint16;
  if (sizeof(T) == 4) return is_signed ? DType::int32 : DType::uint32;
  return is_signed ? DType::int64 : DType::uint64;
}

}  // namespace core
}  // namespace ringlet
