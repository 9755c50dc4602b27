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
  Polygon() {}  // NOLINT(modernize-use-equals-default): unused vertices need no zeros.
  Polygon(std::initializer_list<Vertex> corners) {
    for (const Vertex& corner : corners) add(corner);
  }

  void add(const Vertex& vertex) { vertices_[size_++] = vertex; }

  const Vertex* begin() const { return vertices_.data(); }
  const Vertex* end() const { return vertices_.data() + size_; }

  Range extent(double Vertex::*coordinate) const;

  /// The part in which a coordinate lies in `range`.
  Polygon within(double Vertex::*coordinate, const Range& range) const;

  /// Each of four cuts of a concave outline adds at most half as many vertices again.
  static constexpr std::size_t most_vertices = 19;

 private:
  Polygon cut(double Vertex::*coordinate, double limit, double side) const;

  std::array<Vertex, most_vertices> vertices_;
  std::size_t size_ = 0;
};

/// A polygon's area in each bin. Keeps its memory from one polygon to the next.
class BinAreas {
 public:
  explicit BinAreas(const Bins& bins) : bins_(bins) {}

  /// Measures the polygon, moved by `shift` along the bins. Returns its area in and outside them.
  double measure(const Polygon& polygon, double shift = 0);

  /// Gives the present pixel the areas last measured, times `scale`, in the bins from `first` on.
  void add_to(TileWeights& weights, double scale, std::size_t first) const;

 private:
  const Bins& bins_;
  std::size_t first_bin_ = 0;
  std::vector<double> areas_;
};

}  // namespace ringlet::xray
