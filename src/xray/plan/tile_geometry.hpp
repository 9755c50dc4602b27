#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "xray/plan/pixel_map.hpp"
#include "xray/plan/sector.hpp"
#include "xray/plan/tile.hpp"

namespace ringlet::xray {

// A beam this close to a pixel's border, in pixels, counts as on it.
inline constexpr double beam_tolerance = 1e-7;

// A pixel's corners, in order round it.
inline constexpr std::array<std::size_t, 4> corner_rows{0, 1, 1, 0};
inline constexpr std::array<std::size_t, 4> corner_columns{0, 0, 1, 1};

// One quantity at the centres or the corners of a tile's pixels.
class TileGrid {
 public:
  void map_centres(const PixelMap& map, Unit unit, const Tile& tile) {
    corner_offsets_ = shared_offsets;
    map.positions(unit, grid_of(tile, 0.5, 0));
  }
  void map_corners(const PixelMap& map, Unit unit, const Tile& tile) {
    fill_corners(map, tile, [&](const PointGrid& grid) { map.positions(unit, grid); });
  }
  void map_corners(const PixelMap& map, LabAxis axis, const Tile& tile) {
    fill_corners(map, tile, [&](const PointGrid& grid) { map.coordinates(axis, grid); });
  }

  /// A centre. Corners need corner(), since a pixel may have its own.
  double at(std::size_t row, std::size_t column) const { return values_[row * stride + column]; }
  double corner(std::size_t row, std::size_t column, std::size_t corner) const {
    return values_[row * stride + column + corner_offsets_[corner]];
  }

  /// Makes the value infinite at the grid point that lies at `place`, if one does.
  void blank(DetectorPoint place) {
    const double row = std::round(place.row);
    const double column = std::round(place.column);
    const double miss = std::max(std::abs(row - place.row), std::abs(column - place.column));
    if (miss > beam_tolerance || row < 0 || column < 0 || row > tile_rows || column > tile_columns)
      return;
    const std::size_t point =
        static_cast<std::size_t>(row) * stride + static_cast<std::size_t>(column);
    for (std::size_t k = 0; k < 4; ++k) {
      values_[point + corner_offsets_[k] - shared_offsets[k]] =
          std::numeric_limits<double>::infinity();
    }
  }

 private:
  static constexpr std::size_t stride = round_up(tile_columns + 1, PointGrid::padding);
  static constexpr std::size_t layer = (tile_rows + 1) * stride;
  // From a pixel's first corner to each. Corners that are not shared lie in a layer for each of the
  // four, at the same place in it.
  static constexpr std::array<std::size_t, 4> shared_offsets{0, stride, stride + 1, 1};

  template <class Fill>
  void fill_corners(const PixelMap& map, const Tile& tile, const Fill& fill) {
    corner_offsets_ = shared_offsets;
    if (map.shares_corners()) return fill(grid_of(tile, 0, 1));
    for (std::size_t k = 0; k < 4; ++k) {
      corner_offsets_[k] += k * layer;
      PointGrid grid = grid_of(tile, 0.5, 0);
      grid.values += corner_offsets_[k];
      grid.step = corner_steps[k];
      fill(grid);
    }
  }

  PointGrid grid_of(const Tile& tile, double offset, std::size_t extra) {
    const DetectorPoint first{static_cast<double>(tile.first_row) + offset,
                              static_cast<double>(tile.first_column) + offset};
    return {first, tile.rows + extra, tile.columns + extra, values_.data(), stride};
  }

  std::array<std::size_t, 4> corner_offsets_ = shared_offsets;
  std::array<double, 4 * layer> values_;
};

// Where the pixels of one tile lie. Only the grids that the splitting needs are filled.
struct TileGeometry {
  TileGrid centres, corners, azimuth_centres, azimuth_corners, across_corners;
  DetectorPoint beam;  ///< from the tile's first corner; far away if there is none

  // The distance to the beam from the pixel's centre, along the axis on which it is larger.
  double beam_distance(std::size_t row, std::size_t column) const {
    return std::max(std::abs(static_cast<double>(row) + 0.5 - beam.row),
                    std::abs(static_cast<double>(column) + 0.5 - beam.column));
  }
  bool touches_beam(std::size_t row, std::size_t column) const {
    return beam_distance(row, column) <= 0.5 + beam_tolerance;
  }
  bool is_beam(std::size_t row, std::size_t column, std::size_t corner) const {
    return std::abs(static_cast<double>(row + corner_rows[corner]) - beam.row) <= beam_tolerance &&
           std::abs(static_cast<double>(column + corner_columns[corner]) - beam.column) <=
               beam_tolerance;
  }

  // Centre ± the farthest corner.
  Range position_box(std::size_t row, std::size_t column) const {
    const double centre = centres.at(row, column);
    double reach = 0;
    for (std::size_t k = 0; k < 4; ++k) {
      reach = std::max(reach, std::abs(corners.corner(row, column, k) - centre));
    }
    return {centre - reach, centre + reach};
  }

  Range azimuth_box(std::size_t row, std::size_t column) const {
    if (beam_distance(row, column) < 0.5 - beam_tolerance) return {-full_turn / 2, full_turn / 2};
    const double centre = azimuth_centres.at(row, column);
    const bool near_beam = touches_beam(row, column);
    double reach = 0;
    for (std::size_t k = 0; k < 4; ++k) {
      if (near_beam && is_beam(row, column, k)) continue;
      const double corner = unwrap(azimuth_corners.corner(row, column, k), centre);
      reach = std::max(reach, std::abs(corner - centre));
    }
    return {centre - reach, centre + reach};
  }
};

}  // namespace ringlet::xray
