#pragma once

#include "particles/run/start.hpp"

namespace ringlet::particles::detail {

struct Tank {
  Box box;
  double spacing;
};

/// Puts the positions of a scene's particles into `start`, and says which are solid.
Tank make_fluid_scene(Start& start);

/// Checks given particles, and finds what they leave open.
Tank tank_of_given(Start& start, double density);

}  // namespace ringlet::particles::detail
