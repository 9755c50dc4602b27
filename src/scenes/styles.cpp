#include "scenes/styles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.hpp"
#include "particles/set/box.hpp"

namespace ringlet::scenes::detail {
namespace {

using particles::Simulation;

double option(const Simulation& simulation, const std::string& name) {
  return std::get<std::vector<double>>(simulation.settings().at(name)).front();
}

double count_of(const Simulation& simulation) {
  return static_cast<double>(std::max<std::size_t>(simulation.particles().size(), 1));
}

/// The more points there are, the smaller and fainter each.
void make_cloud(Style& style, const Simulation& simulation, double fully_lit) {
  style.glows = true;
  style.alpha = static_cast<float>(std::clamp(fully_lit / count_of(simulation), 0.02, 0.9));
  style.shows_box = false;
}

void fountain(Style& style, const Simulation& simulation) {
  make_cloud(style, simulation, 4e4);
  style.camera.elevation = 12;
}

void nbody(Style& style, const Simulation& simulation) {
  make_cloud(style, simulation, 3e4);
  if (count_of(simulation) > 100) return;
  style.glows = false;
  style.pixels = 14;
  style.trails = 64;
  style.steps_per_frame = 5;
  style.camera.azimuth = -90;
  style.camera.elevation = 90;
}

void sph(Style& style, const Simulation& simulation) {
  style.mark = Mark::spheres;
  style.diameter = 1.2 * option(simulation, "spacing");
  style.range = {0, option(simulation, "sound_speed") / 10};
  style.grey_where = "solid[i]";
  style.steps_per_frame = 10;
}

void tracers(Style& style, const Simulation& simulation) {
  style.pixels = 2;
  style.trails = count_of(simulation) <= 1e5 ? 16 : 0;
}

Style usual_style(const Simulation& simulation) {
  const particles::ParticleSet& set = simulation.particles();
  const double side = std::pow(count_of(simulation), 1 / static_cast<double>(set.dimensions()));
  Style style{.pixels = std::clamp(500 / std::sqrt(count_of(simulation)), 1.5, 5.0),
              .diameter = particles::detail::norm(particles::detail::lengths_of(simulation.box())) /
                          (4 * side + 40),
              .colour_by = set.has("colour")     ? "colour"
                           : set.has("velocity") ? "velocity"
                                                 : "",
              .camera = {.flat = set.dimensions() == 2}};
  static const std::map<std::string, void (*)(Style&, const Simulation&)> models{
      {"fountain", fountain}, {"nbody", nbody}, {"sph", sph}, {"tracers", tracers}};
  if (const auto found = models.find(simulation.model()); found != models.end()) {
    found->second(style, simulation);
  }
  return style;
}

Mark parse_mark(const std::string& word) {
  if (word == "points") return Mark::points;
  if (word == "spheres") return Mark::spheres;
  if (word == "line") return Mark::line;
  throw ArgumentError(
      fmt::format("style must be points, spheres or line, not '{}'", printable(word)));
}

void choose_colours(Style& style, const particles::ParticleSet& set, const Look& look) {
  if (!look.colour_by.empty() && look.colour_by != style.colour_by) {
    const bool is_speed = look.colour_by == "speed" && !set.has("speed");
    const std::string name = is_speed ? "velocity" : look.colour_by;
    if (name != style.colour_by) style.range.reset();
    style.colour_by = name == "none" ? "" : name;
  }
  const std::string& name = style.colour_by;
  const bool is_vector = !name.empty() && set.components(name) > 1;
  style.label = name == "velocity" ? "speed" : is_vector ? fmt::format("|{}|", name) : name;
  if (name == "colour" && set.components(name) == 4) style.label.clear();
  if (!look.colour_range) return;
  if (style.label.empty()) throw ArgumentError("colour_range needs an attribute to colour by");
  const auto [low, high] = *look.colour_range;
  if (!(low < high) || !std::isfinite(high - low)) {
    throw ArgumentError(fmt::format("colour_range must rise, not go from {} to {}", low, high));
  }
  style.range = look.colour_range;
}

}  // namespace

Style style_of(const Simulation& simulation, const Look& look) {
  Style style = usual_style(simulation);
  if (!look.style.empty()) style.mark = parse_mark(look.style);
  if (style.mark != Mark::points) style.alpha = 1;
  if (look.size) {
    if (!(*look.size > 0) || !std::isfinite(*look.size)) {
      throw ArgumentError(fmt::format("size must be above 0, not {}", *look.size));
    }
    (style.mark == Mark::spheres ? style.diameter : style.pixels) = *look.size;
  }
  choose_colours(style, simulation.particles(), look);
  if (look.angles) {
    std::tie(style.camera.azimuth, style.camera.elevation) = *look.angles;
    style.camera.flat = false;
  }
  style.trails = look.trails.value_or(style.trails);
  style.steps_per_frame = look.steps_per_frame.value_or(style.steps_per_frame);
  if (style.steps_per_frame == 0) throw ArgumentError("steps_per_frame must be 1 or more");
  return style;
}

}  // namespace ringlet::scenes::detail
