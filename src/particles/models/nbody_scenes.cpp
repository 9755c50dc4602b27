#include "particles/models/nbody_scenes.hpp"

#include <cmath>
#include <numbers>

#include "particles/set/box.hpp"

namespace ringlet::particles::detail {
namespace {

void add_body(Snapshot& bodies, const Vector& x, const Vector& v, double mass) {
  for (const auto& [name, vector] : {std::pair("position", x), std::pair("velocity", v)}) {
    Values& values = bodies[name];
    values.numbers.insert(values.numbers.end(), vector.data(), vector.data() + values.components);
  }
  bodies["mass"].numbers.push_back(mass);
}

void move_mean(std::vector<double>& numbers, std::size_t first_body, const Vector& mean) {
  const std::size_t count = numbers.size() / 3 - first_body;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    double sum = 0;
    for (std::size_t k = 3 * first_body + axis; k < numbers.size(); k += 3) sum += numbers[k];
    const double shift = mean.at(axis) - sum / static_cast<double>(count);
    for (std::size_t k = 3 * first_body + axis; k < numbers.size(); k += 3) numbers[k] += shift;
  }
}

/// Mass 1 and energy -1/4, drawn as by Aarseth, Hénon and Wielen (1974), without the outermost 1%.
void add_plummer_sphere(Start& start, std::size_t count, const Vector& centre,
                        const Vector& drift) {
  constexpr double core = 3 * std::numbers::pi / 16;
  Snapshot& bodies = start.particles();
  const std::size_t first = bodies["mass"].numbers.size();
  for (std::size_t k = 0; k < count; ++k) {
    const double radius = core / std::sqrt(std::pow(0.99 * (1 - start.uniform()), -2.0 / 3) - 1);
    double share = 0;  // Of the speed of escape.
    do {
      share = start.uniform();
    } while (0.1 * start.uniform() > share * share * std::pow(1 - share * share, 3.5));
    const Vector x = start.random_direction(radius);
    const Vector v = start.random_direction(share * std::sqrt(2 / std::hypot(radius, core)));
    add_body(bodies, x, v, 1 / static_cast<double>(count));
  }
  move_mean(bodies["position"].numbers, first, centre);
  move_mean(bodies["velocity"].numbers, first, drift);
}

/// With G = 1.
GravityScene add_scene(Start& start) {
  const std::string scene = start.scene();
  const std::size_t dimensions = start.dimensions(3);
  Snapshot& bodies = start.particles();
  bodies["position"].components = bodies["velocity"].components = dimensions;
  if (scene == "figure-eight") {
    // Chenciner and Montgomery (2000). A period is 6.32591398.
    add_body(bodies, {0.97000436, -0.24308753}, {0.93240737 / 2, 0.86473146 / 2}, 1);
    add_body(bodies, {-0.97000436, 0.24308753}, {0.93240737 / 2, 0.86473146 / 2}, 1);
    add_body(bodies, {}, {-0.93240737, -0.86473146}, 1);
    return {{{-1.2, -0.5, -0.1}, {1.2, 0.5, 0.1}}, 0, 6.32591398 / 1000};
  }
  if (dimensions == 2) throw ArgumentError("a Plummer sphere has three dimensions");
  const std::size_t count = start.count(4096);
  if (scene == "plummer") {
    add_plummer_sphere(start, count, {}, {});
    return {cube(2), 0.05, 0.01};
  }
  if (count < 2) throw ArgumentError("a collision needs a count of 2 or more");
  add_plummer_sphere(start, count / 2, {-3, -1, 0}, {0.35, 0, 0});
  add_plummer_sphere(start, count - count / 2, {3, 1, 0}, {-0.35, 0, 0});
  return {cube(4), 0.05, 0.01};
}

}  // namespace

GravityScene make_gravity_scene(Start& start, double gravitational_constant) {
  GravityScene scene = add_scene(start);
  const double pace = std::sqrt(gravitational_constant);
  for (double& v : start.particles()["velocity"].numbers) v *= pace;
  scene.dt /= pace;
  return scene;
}

}  // namespace ringlet::particles::detail
