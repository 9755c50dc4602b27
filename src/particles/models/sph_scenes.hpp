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

/// How far each particle lies below the surface of a body of fluid that rests on the floor. It is 0
/// in one that falls freely, and everywhere if gravity is not along an axis.
std::vector<double> depths_in(const Tank& tank, const Snapshot& particles, const Vector& gravity);

}  // namespace ringlet::particles::detail
