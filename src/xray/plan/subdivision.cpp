#include "xray/plan/subdivision.hpp"

#include <algorithm>
#include <cmath>

namespace ringlet::xray {
namespace {

constexpr double tolerance = 1e-4;
constexpr double most_cuts = 256;

double distance(const LabPlace& a, const LabPlace& b) {
  return std::sqrt((a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) +
                   (a[2] - b[2]) * (a[2] - b[2]));
}

/// Along each side. Taking a border of curvature k as straight over a length h misplaces about
/// k h² / 8 of a pixel; circles round the beam bend most, and units of angle a little everywhere.
std::size_t cuts_for(const LabPixel& pixel) {
  const LabPlace centre = pixel.at(0.5, 0.5);
  const double diagonal = distance(pixel.corners[0], pixel.corners[2]);
  const double from_beam = distance(centre, {0, 0, centre[2]}) - diagonal / 2;
  if (!(from_beam > diagonal / 2)) return most_cuts;
  const double bend = diagonal / from_beam + 3 * diagonal / distance(centre, {});
  return static_cast<std::size_t>(
      std::clamp(std::ceil(std::sqrt(0.3 * bend / tolerance)), 1.0, most_cuts));
}

}  // namespace

void Subdivision::map_points(const LabPixel& pixel, std::size_t cuts) {
  const std::size_t count = (cuts + 1) * (cuts + 1);
  for (auto* arrays : {&places_, &values_}) {
    for (std::vector<double>& array : *arrays)
      array.resize(std::max(array.size(), round_up(count, PointGrid::padding)));
  }
  const double step = 1 / static_cast<double>(cuts);
  for (std::size_t down = 0, point = 0; down <= cuts; ++down) {
    for (std::size_t right = 0; right <= cuts; ++right, ++point) {
      const LabPlace place =
          pixel.at(static_cast<double>(down) * step, static_cast<double>(right) * step);
      for (std::size_t axis = 0; axis < 3; ++axis) places_[axis][point] = place[axis];
    }
  }
  for (std::size_t k = 0; k < 3; ++k) {
    if (k < 2 && scales_[k] != 0) continue;
    map_.positions(units_[k], LabPoints{{places_[0].data(), places_[1].data(), places_[2].data()},
                                        count,
                                        values_[k].data()});
  }
}

Vertex Subdivision::vertex(std::size_t point, double near_azimuth) const {
  const double azimuth = unwrap(values_[2][point], near_azimuth);
  return {scales_[0] != 0 ? scales_[0] * azimuth : values_[0][point],
          scales_[1] != 0 ? scales_[1] * azimuth : values_[1][point], azimuth};
}

Vertex Subdivision::vertex_at(const LabPlace& place) const {
  std::array<std::array<double, PointGrid::padding>, 3> given{{{place[0]}, {place[1]}, {place[2]}}};
  std::array<std::array<double, PointGrid::padding>, 3> found{};
  for (std::size_t k = 0; k < 3; ++k) {
    map_.positions(
        units_[k],
        LabPoints{{given[0].data(), given[1].data(), given[2].data()}, 1, found[k].data()});
  }
  return {found[0][0], found[1][0], found[2][0]};
}

void Subdivision::share(const LabPixel& pixel, PolygonSharer& sharer) {
  const std::size_t cuts = cuts_for(pixel);
  map_points(pixel, cuts);
  const double step = 1 / static_cast<double>(cuts);
  for (std::size_t down = 0; down < cuts; ++down) {
    for (std::size_t right = 0; right < cuts; ++right) {
      const std::size_t point = down * (cuts + 1) + right;
      const double near = values_[2][point];
      const Polygon square{vertex(point, near), vertex(point + cuts + 1, near),
                           vertex(point + cuts + 2, near), vertex(point + 1, near)};
      // One that touches the beam has no outline in polar coordinates, and is too small to matter.
      const Range arc = square.extent(&Vertex::azimuth);
      if (arc.high - arc.low < 0.22 * full_turn && sharer.add({&square, 1}, step * step)) continue;
      sharer.add(vertex_at(pixel.at((static_cast<double>(down) + 0.5) * step,
                                    (static_cast<double>(right) + 0.5) * step)),
                 step * step);
    }
  }
}

}  // namespace ringlet::xray
