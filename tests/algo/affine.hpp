#pragma once

#include <cstdint>

#include "ringlet/algo/operator.hpp"

namespace ringlet::testing {

/// The maps x -> high * x + low of 32-bit numbers, packed in 64 bits. Applying one after another is
/// associative and not commutative, and with odd factors no part is ever forgotten.
inline const algo::Operator affine{
    "upsample((uint)(a >> 32) * (uint)(b >> 32), (uint)a * (uint)(b >> 32) + (uint)b)",
    "1ul << 32"};

constexpr std::uint64_t affine_neutral = std::uint64_t{1} << 32U;

constexpr std::uint64_t then(std::uint64_t a, std::uint64_t b) {
  const std::uint64_t factor = b >> 32U;
  return (a >> 32U) * factor << 32U | ((a * factor + b) & 0xffffffffU);
}

}  // namespace ringlet::testing
