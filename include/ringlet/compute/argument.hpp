#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "ringlet/compute/buffer.hpp"
#include "ringlet/core/dtype.hpp"

namespace ringlet::compute {

/// OpenCL C's name for a type: "ushort" for DType::uint16.
std::string_view opencl_name(DType dtype);

/// The argument for a `__local T*` parameter: `size` elements for each work-group.
template <class T>
struct Local {
  std::size_t size = 0;
};

namespace detail {

enum class ArgumentKind { buffer, local, value };

/// As much of a type as host and kernel can compare.
struct ElementType {
  enum class Kind { any, number, structure };
  Kind kind = Kind::any;
  DType dtype = DType::uint8;  ///< Of a number, or of each lane of a vector.
  std::size_t bytes = 0;       ///< 0 when unknown.

  bool operator==(const ElementType&) const = default;
};

template <class T>
constexpr ElementType element_type() {
  using Kind = ElementType::Kind;
  if constexpr (std::is_same_v<T, std::byte>) {
    return {Kind::any, DType::uint8, 1};
  } else if constexpr (std::is_enum_v<T>) {
    return element_type<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, char>) {
    return {Kind::number, DType::int8, 1};  // OpenCL's char is signed on every host.
  } else if constexpr (std::is_arithmetic_v<T>) {
    return {Kind::number, dtype_of<T>(), sizeof(T)};
  } else if constexpr (std::is_union_v<T> && requires(T vector) { vector.s[0]; }) {
    return {Kind::number, dtype_of<std::remove_extent_t<decltype(T::s)>>(), sizeof(T)};
  } else {
    return {Kind::structure, DType::uint8, sizeof(T)};
  }
}

}  // namespace detail

/// One argument of a kernel call. It refers to the buffer or value, which must outlive it.
class Argument {
 public:
  template <class T>
  Argument(const Buffer<T>& buffer)
      : kind_(Kind::buffer), type_(detail::element_type<T>()), memory_(&buffer.memory_) {}

  Argument(std::nullptr_t) : kind_(Kind::buffer) {}

  template <class T>
  Argument(Local<T> local)
      : kind_(Kind::local), type_(detail::element_type<T>()), count_(local.size) {}

  /// A number, an OpenCL vector such as cl_float4, or a plain struct.
  template <class T>
  requires(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_array_v<T>)
      Argument(const T& value)
      : kind_(Kind::value), type_(detail::element_type<T>()), value_(&value) {}

 private:
  friend class Kernel;
  friend struct detail::Access;
  using Kind = detail::ArgumentKind;

  Kind kind_;
  detail::ElementType type_;
  const detail::Memory* memory_ = nullptr;
  const void* value_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace ringlet::compute
