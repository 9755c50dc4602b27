#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "xray/plan/bins.hpp"
#include "xray/plan/tile.hpp"

namespace ringlet::xray {

struct Vertex {
  double position;  ///< along the bins
  double across;    ///< the second coordinate of the plane in which areas are measured
  double azimuth;   ///< in radians, without a jump inside the polygon
};

/// A pixel's outline, or a piece of it, with straight sides.
class Polygon {
 public:
  Polygon() = default;
  explicit Polygon(const std::array<Vertex, 4>& corners) : size_(4) {
    std::copy(corners.begin(), corners.end(), vertices_.begin());
  }

  const Vertex* begin() const { return vertices_.data(); }
  const Vertex* end() const { return vertices_.data() + size_; }

  Range extent(double Vertex::*coordinate) const;

  /// The part with azimuths in `range`.
  Polygon within(const Range& azimuths) const;

 private:
  Polygon cut(double azimuth, double side) const;

  // Each cut of a concave outline adds at most half as many vertices again.
  std::array<Vertex, 9> vertices_;
  std::size_t size_ = 0;
};

/// A polygon's area in each bin. Keeps its memory from one polygon to the next.
class BinAreas {
 public:
  explicit BinAreas(const Bins& bins) : bins_(bins) {}

  /// Measures the polygon, moved by `shift` along the bins. Returns its area in and outside them.
  double measure(const Polygon& polygon, double shift = 0);

  /// Gives the present pixel the areas last measured, times `scale`.
  void add_to(TileWeights& weights, double scale) const;

 private:
  const Bins& bins_;
  std::size_t first_bin_ = 0;
  std::vector<double> areas_;
};

}  // namespace ringlet::xray
