#pragma once

#include <cstddef>

namespace ringlet::io {

template <class T>
T load_big_endian(const std::byte* bytes) {
  T value = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < sizeof(T); ++i) value = value << 8 | std::to_integer<T>(bytes[i]);
  return value;
}

template <class T>
void store_big_endian(T value, std::byte* bytes) {
  for (std::size_t i = sizeof(T); i-- > 0; value >>= 8) bytes[i] = static_cast<std::byte>(value);
}

}  // namespace ringlet::io
