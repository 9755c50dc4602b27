#pragma once

#include <array>

#include "ringlet/particles/values.hpp"

namespace ringlet::particles {

struct Emitter {
  Vector position{};
  Vector velocity{};
  double spread = 0;  ///< Directions fill a cone of this half-angle evenly. In degrees, up to 180.
  std::array<double, 3> colour{1, 1, 1};  ///< Red, green and blue, from 0 to 1.
};

}  // namespace ringlet::particles
