#pragma once

#include <array>

#include "xray/plan/tile_geometry.hpp"

namespace ringlet::xray {

using LabPlace = std::array<double, 3>;

/// A pixel in the laboratory, as the surface that its corners span.
struct LabPixel {
  /// `down` and `right` run from 0 to 1 across it.
  LabPlace at(double down, double right) const {
    LabPlace place;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const double left_side = corners[0][axis] + down * (corners[1][axis] - corners[0][axis]);
      const double right_side = corners[3][axis] + down * (corners[2][axis] - corners[3][axis]);
      place[axis] = left_side + right * (right_side - left_side);
    }
    return place;
  }

  std::array<LabPlace, 4> corners;
};

class LabCorners {
 public:
  LabCorners(const PixelMap& map, const Tile& tile) {
    for (std::size_t axis = 0; axis < 3; ++axis)
      grids_[axis].map_corners(map, static_cast<LabAxis>(axis), tile);
  }

  LabPixel pixel(std::size_t row, std::size_t column) const {
    LabPixel pixel;
    for (std::size_t k = 0; k < 4; ++k) {
      for (std::size_t axis = 0; axis < 3; ++axis)
        pixel.corners[k][axis] = grids_[axis].corner(row, column, k);
    }
    return pixel;
  }

 private:
  std::array<TileGrid, 3> grids_;
};

}  // namespace ringlet::xray
