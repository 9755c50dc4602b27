#pragma once

#include <cstdint>

namespace ringlet::io {

/// The colour, as 0xRRGGBB, at a fraction from 0 to 1 of a scale. It runs from indigo through teal
/// to yellow.
std::uint32_t colour_at(double fraction);

}  // namespace ringlet::io
