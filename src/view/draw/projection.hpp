#pragma once

#include <glm/mat4x4.hpp>

#include "ringlet/view/camera.hpp"
#include "view/gl/surface.hpp"

namespace ringlet::view::detail {

struct Projection {
  glm::mat4 eye_from_world;
  glm::mat4 clip_from_eye;
  bool flat = false;
};

/// Throws ArgumentError for a camera that sees nothing.
Projection project(const Camera& camera, Size size);

/// Throws ArgumentError unless the corners are finite and in order.
void check_box(const Box& box);

void fit_camera(Camera& camera, const Box& box, Size size);

/// Orbits, pans and zooms as the mouse says.
void steer_camera(Camera& camera, const Input& input);

}  // namespace ringlet::view::detail
