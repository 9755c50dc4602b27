#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace ringlet::io {

/// CBF's code: each pixel is a difference from the one before, in 1, 2, 4 or 8 bytes. The lowest
/// value of each width announces the next.
inline constexpr std::size_t longest_byte_offset_code = 1 + 2 + 4 + 8;

/// Decodes the codes that start within `codes` into pixels of `size` bytes, and removes those from
/// `pixels`, until it is empty. `last` is the pixel before. Returns the number of bytes used. It
/// may look longest_byte_offset_code bytes past `codes`.
std::size_t decode_byte_offsets(std::span<const std::byte> codes, std::size_t size,
                                std::span<std::byte>& pixels, std::uint64_t& last);

}  // namespace ringlet::io
