#pragma once

#include "particles/run/start.hpp"

namespace ringlet::particles::detail {

struct GravityScene {
  Box box;
  double softening;
  double dt;
};

/// Puts the scene's bodies into `start`, and gives the defaults that suit them.
GravityScene make_gravity_scene(Start& start, double gravitational_constant);

}  // namespace ringlet::particles::detail
