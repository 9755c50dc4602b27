#pragma once

#include <vector>

#include "xray/plan/lab_corners.hpp"
#include "xray/plan/polygon_sharer.hpp"
#include "xray/plan/unit_traits.hpp"

namespace ringlet::xray {

/// Exact splitting. A pixel is cut into squares so small that the bins' borders are straight in
/// each, and each is shared by the area of its outline.
class Subdivision {
 public:
  Subdivision(const PixelMap& map, Unit along, Unit across)
      : map_(map), units_{along, across, Unit::chi_rad} {}

  void share(const LabPixel& pixel, PolygonSharer& sharer);

 private:
  void map_points(const LabPixel& pixel, std::size_t cuts);
  Vertex vertex(std::size_t point, double near_azimuth) const;
  Vertex vertex_at(const LabPlace& place) const;

  const PixelMap& map_;
  std::array<Unit, 3> units_;
  std::array<double, 2> scales_{traits(units_[0]).turn() / full_turn,
                                traits(units_[1]).turn() / full_turn};
  std::array<std::vector<double>, 3> places_;
  std::array<std::vector<double>, 3> values_;  ///< In each unit that is no azimuth, and the last.
};

}  // namespace ringlet::xray
