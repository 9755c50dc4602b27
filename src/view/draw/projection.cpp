#include "view/draw/projection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <glm/ext/matrix_clip_space.hpp>
#include <glm/ext/matrix_transform.hpp>

namespace ringlet::view::detail {
namespace {

using Vector = glm::dvec3;

Vector to_vector(const std::array<double, 3>& point) {
  return {point[0], point[1], point[2]};
}

/// The picture's directions in the world.
struct Axes {
  Vector right{1, 0, 0};
  Vector up{0, 1, 0};
  Vector to_eye{0, 0, 1};
};

Axes axes_of(const Camera& camera) {
  if (camera.flat) return {};
  const double azimuth = glm::radians(camera.azimuth);
  const double elevation = glm::radians(camera.elevation);
  const Vector right{-std::sin(azimuth), std::cos(azimuth), 0};
  const Vector to_eye{std::cos(azimuth) * std::cos(elevation),
                      std::sin(azimuth) * std::cos(elevation), std::sin(elevation)};
  return {right, glm::cross(to_eye, right), to_eye};
}

double half_angle_slope(const Camera& camera) {
  return std::tan(glm::radians(camera.field_of_view) / 2);
}

void check_angles(const Camera& camera) {
  if (!std::isfinite(camera.azimuth) || !(std::abs(camera.elevation) <= 90)) {
    throw ArgumentError(fmt::format(
        "a camera needs a finite azimuth and an elevation from -90 to 90, not {} and {}",
        camera.azimuth, camera.elevation));
  }
  if (!(camera.field_of_view > 0 && camera.field_of_view < 180)) {
    throw ArgumentError(fmt::format("a camera's field of view must be between 0 and 180, not {}",
                                    camera.field_of_view));
  }
}

}  // namespace

Projection project(const Camera& camera, Size size) {
  check_angles(camera);
  if (!(camera.span > 0) || !std::isfinite(camera.span)) {
    throw ArgumentError(fmt::format("a camera's span must be positive, not {}", camera.span));
  }
  if (!std::ranges::all_of(camera.target, [](double x) { return std::isfinite(x); })) {
    throw ArgumentError("a camera's target must be finite");
  }
  // The eye's unit of length is the span, so that floats hold the squares of any data's lengths.
  const double aspect = static_cast<double>(size.width) / size.height;
  const double distance = camera.flat ? 0 : 0.5 / half_angle_slope(camera);
  const Axes axes = axes_of(camera);
  Vector target = to_vector(camera.target);
  if (camera.flat) target.z = 0;
  glm::dmat4 view = glm::lookAt(distance * axes.to_eye, (distance - 1) * axes.to_eye, axes.up);
  view = glm::translate(glm::scale(view, Vector(1 / camera.span)), -target);
  const glm::dmat4 lens = camera.flat ? glm::ortho(-aspect / 2, aspect / 2, -0.5, 0.5, -50.0, 50.0)
                                      : glm::perspective(glm::radians(camera.field_of_view), aspect,
                                                         distance / 50, distance * 1e4);
  return {glm::mat4(view), glm::mat4(lens), camera.flat};
}

void check_box(const Box& box) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double side = box.high.at(axis) - box.low.at(axis);
    if (side >= 0 && std::isfinite(side)) continue;
    throw ArgumentError(fmt::format("a box cannot reach from {} to {} along {}", box.low.at(axis),
                                    box.high.at(axis), "xyz"[axis]));
  }
}

void fit_camera(Camera& camera, const Box& box, Size size) {
  check_box(box);
  check_angles(camera);
  // The rest is for the caption and the legend.
  const double usable_height = 0.86;
  const double usable_width = std::max(0.7 * size.width, size.width - 240.0) / size.height;
  const Axes axes = axes_of(camera);
  const Vector half = (to_vector(box.high) - to_vector(box.low)) / 2.0;
  double span = 0;
  for (int i = 0; i < 8; ++i) {
    const Vector corner = half * Vector(i & 1 ? 1 : -1, i & 2 ? 1 : -1, i & 4 ? 1 : -1);
    const double across = std::max(std::abs(glm::dot(corner, axes.right)) / usable_width,
                                   std::abs(glm::dot(corner, axes.up)) / usable_height);
    const double nearer =
        camera.flat ? 0 : glm::dot(corner, axes.to_eye) * half_angle_slope(camera);
    span = std::max(span, 2 * (across + nearer));
  }
  const Vector middle = to_vector(box.low) + half;
  camera.target = {middle.x, middle.y, middle.z};
  if (span > 0) camera.span = span;
}

void steer_camera(Camera& camera, const Input& input) {
  constexpr double degrees_per_height = 180;
  constexpr double zoom_per_notch = 1.15;
  std::array<double, 2> pan = input.right_drag;
  if (camera.flat) {
    pan = {pan[0] + input.left_drag[0], pan[1] + input.left_drag[1]};
  } else if (input.left_drag != std::array<double, 2>{}) {
    camera.azimuth -= degrees_per_height * input.left_drag[0];
    camera.elevation =
        std::clamp(camera.elevation + degrees_per_height * input.left_drag[1], -90.0, 90.0);
  }
  if (pan != std::array<double, 2>{}) {
    const Axes axes = axes_of(camera);
    const Vector target =
        to_vector(camera.target) + camera.span * (pan[1] * axes.up - pan[0] * axes.right);
    camera.target = {target.x, target.y, target.z};
  }
  camera.span *= std::pow(zoom_per_notch, -input.wheel);
}

}  // namespace ringlet::view::detail
