#pragma once

#include <cstddef>

namespace ringlet::io {

// `count` elements of `element_size` bytes make 8 * element_size planes of count / 8 bytes. Plane
// 8b + j holds bit j of byte b of every element, element k at bit k % 8 of its byte k / 8.
// `count` is a multiple of 8, and input and output do not overlap.

void split_bit_planes(const std::byte* elements, std::size_t count, std::size_t element_size,
                      std::byte* planes);

void merge_bit_planes(const std::byte* planes, std::size_t count, std::size_t element_size,
                      std::byte* elements);

}  // namespace ringlet::io
