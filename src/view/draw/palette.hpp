#pragma once

#include <cmath>
#include <cstdint>

#include "io/plot/colour_map.hpp"

namespace ringlet::view::detail {

/// The plots' colour map as 0xRRGGBB, without its darkest fifth, which a dark ground would hide.
inline std::uint32_t scale_colour(double fraction) {
  return io::colour_at(std::lerp(0.2, 1.0, fraction));
}

}  // namespace ringlet::view::detail
