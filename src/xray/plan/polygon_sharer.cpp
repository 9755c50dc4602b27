#include "xray/plan/polygon_sharer.hpp"

#include <cmath>

#include "xray/plan/splitter.hpp"

namespace ringlet::xray {

bool PolygonSharer::add(std::span<const Polygon> pieces, double share) {
  double area = 0;
  for (const Polygon& piece : pieces) area += areas_.measure(piece);
  if (!std::isfinite(area) || area == 0) return false;
  for (const Polygon& piece : pieces) {
    if (plane_.sector.is_whole()) {
      add_to_rows(piece, pieces.size() == 1, share / area);
      continue;
    }
    const Range arc = piece.extent(&Vertex::azimuth);
    plane_.sector.for_each_part(arc.low, arc.high, [&](double from, double to) {
      if (Range{from, to} == arc) return add_to_rows(piece, pieces.size() == 1, share / area);
      add_to_rows(piece.within(&Vertex::azimuth, {from, to}), false, share / area);
    });
  }
  return true;
}

bool PolygonSharer::add_box(const Polygon& outline, double share) {
  const Range along = outline.extent(&Vertex::position);
  const Range across = outline.extent(&Vertex::across);
  if (!(along.low < along.high && across.low < across.high)) return false;
  const auto add_row = [&](std::size_t row, double part) {
    for_each_share(along, part, plane_.columns, [&](std::size_t column, double weight) {
      weights_.add(row * plane_.columns.size() + column, weight);
    });
  };
  plane_.rows == nullptr ? add_row(0, share) : for_each_share(across, share, *plane_.rows, add_row);
  ++parts_;
  return true;
}

void PolygonSharer::add_to_rows(const Polygon& polygon, bool is_measured, double scale) {
  if (plane_.rows == nullptr) return add_to_row(polygon, is_measured, 0, scale);
  const Bins& rows = *plane_.rows;
  const Range span = polygon.extent(&Vertex::across);
  if (!(span.low < span.high)) return;
  rows.for_each_turn(plane_.row_turn, span, [&](double shift) {
    if (span.high + shift <= rows.low() || span.low + shift >= rows.high()) return;
    for (std::size_t row = rows.locate(std::max(span.low + shift, rows.low()));
         row < rows.size() && rows.edges()[row] < span.high + shift; ++row) {
      const Range band{rows.edges()[row] - shift, rows.edges()[row + 1] - shift};
      if (band.low <= span.low && band.high >= span.high) {
        add_to_row(polygon, is_measured, row, scale);
      } else {
        add_to_row(polygon.within(&Vertex::across, band), is_measured = false, row, scale);
      }
    }
  });
}

void PolygonSharer::add_to_row(const Polygon& polygon, bool is_measured, std::size_t row,
                               double scale) {
  const auto add_shifted = [&](double shift) {
    if (!is_measured || plane_.column_turn != 0) areas_.measure(polygon, shift);
    areas_.add_to(weights_, scale, row * plane_.columns.size());
    ++parts_;
  };
  if (plane_.column_turn == 0) return add_shifted(0);
  plane_.columns.for_each_turn(plane_.column_turn, polygon.extent(&Vertex::position), add_shifted);
}

void PolygonSharer::add(const Vertex& point, double share) {
  const auto bin_of = [](const Bins& bins, double turn,
                         double place) -> std::optional<std::size_t> {
    if (turn != 0) place += turn * std::ceil((bins.low() - place) / turn);
    if (place >= bins.low() && place <= bins.high()) return bins.locate(place);
    return {};
  };
  const auto column = bin_of(plane_.columns, plane_.column_turn, point.position);
  const auto row = plane_.rows == nullptr ? 0 : bin_of(*plane_.rows, plane_.row_turn, point.across);
  if (!column || !row || !plane_.sector.contains(point.azimuth)) return;
  weights_.add(*row * plane_.columns.size() + *column, share);
  ++parts_;
}

}  // namespace ringlet::xray
