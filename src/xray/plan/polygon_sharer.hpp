#pragma once

#include <span>

#include "xray/plan/polygon.hpp"
#include "xray/plan/sector.hpp"

namespace ringlet::xray {

/// The two axes of the plane in which polygons lie.
struct Plane {
  const Bins& columns;
  const Bins* rows;    ///< may be null
  double column_turn;  ///< the period of each axis, or 0
  double row_turn;
  Sector sector;
};

/// Shares pixels among the bins of a plane, by the areas of their outlines.
class PolygonSharer {
 public:
  PolygonSharer(const Plane& plane, TileWeights& weights)
      : plane_(plane), areas_(plane.columns), weights_(weights) {}

  void start_pixel(std::size_t row, std::size_t column) {
    weights_.start_pixel(row, column);
    parts_ = 0;
  }

  /// Spreads so much of the pixel evenly over the pieces. Returns false if they have no area.
  bool add(std::span<const Polygon> pieces, double share);
  /// The same over the box round an outline, in a plane without azimuths.
  bool add_box(const Polygon& outline, double share);
  void add(const Vertex& point, double share);

  void finish_pixel() {
    if (parts_ > 1) weights_.join_repeats();
  }

 private:
  void add_to_rows(const Polygon& polygon, bool is_measured, double scale);
  void add_to_row(const Polygon& polygon, bool is_measured, std::size_t row, double scale);

  Plane plane_;
  BinAreas areas_;
  TileWeights& weights_;
  std::size_t parts_ = 0;
};

}  // namespace ringlet::xray
