#include "xray/plan/polygon.hpp"

#include <cmath>

#include "xray/plan/splitter.hpp"

namespace ringlet::xray {

Range Polygon::extent(double Vertex::*coordinate) const {
  Range extent = no_extent;
  for (const Vertex& vertex : *this) widen(extent, {vertex.*coordinate, vertex.*coordinate});
  return extent;
}

Polygon Polygon::within(double Vertex::*coordinate, const Range& range) const {
  return cut(coordinate, range.low, 1).cut(coordinate, range.high, -1);
}

// Keeps what lies above `limit` for side 1 and below it for side -1.
Polygon Polygon::cut(double Vertex::*coordinate, double limit, double side) const {
  Polygon kept;
  for (std::size_t i = 0; i < size_; ++i) {
    const Vertex& from = vertices_[i];
    const Vertex& to = vertices_[(i + 1) % size_];
    const double depth_from = side * (from.*coordinate - limit);
    const double depth_to = side * (to.*coordinate - limit);
    if (depth_from >= 0) kept.add(from);
    if ((depth_from >= 0) != (depth_to >= 0)) {
      const double part = depth_from / (depth_from - depth_to);
      const auto between = [&](double Vertex::*part_of) {
        return from.*part_of + part * (to.*part_of - from.*part_of);
      };
      Vertex crossing{between(&Vertex::position), between(&Vertex::across),
                      between(&Vertex::azimuth)};
      crossing.*coordinate = limit;
      kept.add(crossing);
    }
  }
  return kept;
}

double BinAreas::measure(const Polygon& polygon, double shift) {
  areas_.clear();
  if (polygon.begin() == polygon.end()) return 0;
  const double base = polygon.begin()->across;

  // The signed area left of `limit`: the trapezoids under the sides cancel outside the outline.
  struct Side {
    double from, to, height, half_slope;
  };
  std::array<Side, Polygon::most_vertices> sides;
  std::size_t side_count = 0;
  const Vertex* before = polygon.end() - 1;
  for (const Vertex& vertex : polygon) {
    if (const double width = vertex.position - before->position; width != 0) {
      sides[side_count++] = {before->position + shift, vertex.position + shift,
                             before->across - base, (vertex.across - before->across) / (2 * width)};
    }
    before = &vertex;
  }
  const auto area_left_of = [&](double limit) {
    double area = 0;
    for (std::size_t i = 0; i < side_count; ++i) {
      const Side& side = sides[i];
      const double start = std::min(side.from, limit) - side.from;
      const double stop = std::min(side.to, limit) - side.from;
      area += (stop - start) * (side.height + side.half_slope * (start + stop));
    }
    return area;
  };

  const Range extent = polygon.extent(&Vertex::position);
  const double whole = area_left_of(extent.high + shift);
  double from = std::max(extent.low + shift, bins_.low());
  const double to = std::min(extent.high + shift, bins_.high());
  if (!(from < to)) return std::abs(whole);

  double left = from > extent.low + shift ? area_left_of(from) : 0;
  double total = std::abs(left);
  first_bin_ = bins_.locate(from);
  for (std::size_t bin = first_bin_; from < to; ++bin) {
    from = std::min(to, bins_.edges()[bin + 1]);
    const double next = from < extent.high + shift ? area_left_of(from) : whole;
    total += areas_.emplace_back(std::abs(next - left));
    left = next;
  }
  return total + std::abs(whole - left);
}

void BinAreas::add_to(TileWeights& weights, double scale, std::size_t first) const {
  for (std::size_t i = 0; i < areas_.size(); ++i)
    weights.add(first + first_bin_ + i, areas_[i] * scale);
}

}  // namespace ringlet::xray
