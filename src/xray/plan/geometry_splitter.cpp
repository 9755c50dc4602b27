#include <fmt/core.h>

#include <cmath>

#include "ringlet/core/error.hpp"
#include "xray/geometry/validate.hpp"
#include "xray/plan/axes.hpp"
#include "xray/plan/splitter.hpp"
#include "xray/plan/subdivision.hpp"

namespace ringlet::xray {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

class GeometrySplitter final : public Splitter {
 public:
  /// Only splitting by area takes `rows`.
  GeometrySplitter(const Geometry& geometry, const PlanOptions& options, const Bins* rows)
      : map_(geometry),
        unit_(traits(options.unit)),
        split_(options.split),
        by_area_(split_ == Split::full || split_ == Split::exact),
        spans_beam_(split_ == Split::exact || (options.rows && options.rows->bins > 0)),
        rows_(rows),
        sector_(options.sector),
        first_azimuth_(options.cut_at_zero ? 0 : -unit_.turn() / 2),
        logarithmic_(options.logarithmic),
        along_azimuth_(unit_.quantity == Quantity::chi),
        across_(rows != nullptr && options.rows ? options.rows->unit : across_unit(unit_.quantity)),
        across_scale_(traits(across_).turn() / full_turn),
        beam_(map_.beam().value_or(DetectorPoint{-1e9, -1e9})),
        beam_position_(unit_.is_infinite_at_beam() ? infinity : map_.position(unit_.unit, beam_)),
        beam_across_(traits(across_).is_infinite_at_beam() ? infinity
                                                           : map_.position(across_, beam_)),
        beam_on_detector_(beam_.row > 0 && beam_.column > 0 &&
                          beam_.row < static_cast<double>(geometry.detector.shape.rows) &&
                          beam_.column < static_cast<double>(geometry.detector.shape.columns)) {}

  Range extent(const Tile& tile) const override {
    const Range circle{first_azimuth_, first_azimuth_ + unit_.turn()};
    if (along_azimuth_ && beam_on_detector_) return circle;
    TileGeometry places;
    map_tile(tile, false, places);
    Range extent = no_extent;
    tile.for_each_pixel([&](std::size_t row, std::size_t column) {
      // A logarithmic axis cannot start at the beam.
      if (logarithmic_ && places.beam_distance(row, column) < 1.5) return;
      Range span = pixel_span(places, row, column);
      if (along_azimuth_) {
        const double shift =
            unit_.turn() * std::ceil((circle.low - (span.low + span.high) / 2) / unit_.turn());
        span = {span.low + shift, span.high + shift};
      }
      if (std::isfinite(span.high - span.low)) widen(extent, span);
    });
    if (along_azimuth_)
      return {std::max(extent.low, circle.low), std::min(extent.high, circle.high)};
    if (!unit_.is_signed()) extent.low = std::max(extent.low, 0.0);
    return extent;
  }

  void split(const Tile& tile, const Bins& bins, TileWeights& weights) const override {
    require_one_turn(unit_, bins);
    if (by_area_) return split_by_area(tile, bins, weights);
    TileGeometry places;
    map_tile(tile, !sector_.is_whole(), places);
    const auto each_pixel = [&](auto&& split_pixel) {
      tile.for_each_pixel([&](std::size_t row, std::size_t column) {
        weights.start_pixel(row, column);
        split_pixel(row, column);
      });
    };
    if (split_ == Split::none) {
      each_pixel([&](auto row, auto column) { split_none(places, row, column, bins, weights); });
    } else if (along_azimuth_) {
      each_pixel([&](auto row, auto column) { split_arc(places, row, column, bins, weights); });
    } else {
      each_pixel([&](auto row, auto column) { split_box(places, row, column, bins, weights); });
    }
  }

 private:
  // With the unit itself, this spans a plane in which a pixel keeps its shape.
  static Unit across_unit(Quantity quantity) {
    if (quantity == Quantity::qx) return Unit::qy_nm;
    if (quantity == Quantity::qy) return Unit::qx_nm;
    return quantity == Quantity::chi ? Unit::r_mm : Unit::chi_rad;
  }

  void map_tile(const Tile& tile, bool with_azimuths, TileGeometry& places) const {
    places.beam = {beam_.row - static_cast<double>(tile.first_row),
                   beam_.column - static_cast<double>(tile.first_column)};
    if (!by_area_) places.centres.map_centres(map_, unit_.unit, tile);
    if (split_ != Split::none) places.corners.map_corners(map_, unit_.unit, tile);
    if (unit_.is_infinite_at_beam()) {
      // Rounding would leave a huge but finite value there, and stretch the default range to it.
      places.centres.blank({places.beam.row - 0.5, places.beam.column - 0.5});
      places.corners.blank(places.beam);
    }
    if (!with_azimuths && !along_azimuth_) return;
    if (!by_area_) places.azimuth_centres.map_centres(map_, Unit::chi_rad, tile);
    if (split_ != Split::none) places.azimuth_corners.map_corners(map_, Unit::chi_rad, tile);
    if (by_area_ && across_scale_ == 0) {
      places.across_corners.map_corners(map_, across_, tile);
    }
  }

  Range pixel_span(const TileGeometry& places, std::size_t row, std::size_t column) const {
    if (split_ == Split::none)
      return {places.centres.at(row, column), places.centres.at(row, column)};
    if (split_ == Split::bbox) {
      if (!along_azimuth_) return places.position_box(row, column);
      const Range arc = places.azimuth_box(row, column);
      return {arc.low * unit_.scale, arc.high * unit_.scale};
    }
    Range span = no_extent;
    if (along_azimuth_) {
      std::array<Polygon, 4> pieces;
      for (const Polygon& piece : std::span(pieces.data(), outline(places, row, column, pieces)))
        widen(span, piece.extent(&Vertex::position));
      return span;
    }
    if (spans_beam_ && places.touches_beam(row, column)) span = {beam_position_, beam_position_};
    for (std::size_t k = 0; k < 4; ++k) {
      const double corner = places.corners.corner(row, column, k);
      widen(span, {corner, corner});
    }
    return span;
  }

  void split_none(const TileGeometry& places, std::size_t row, std::size_t column, const Bins& bins,
                  TileWeights& weights) const {
    if (!sector_.is_whole() && !sector_.contains(places.azimuth_centres.at(row, column))) return;
    double position = places.centres.at(row, column);
    if (along_azimuth_) {
      // As in a sector, a pixel on a border goes to the bin above it, however it was rounded.
      position += 1e-13 * unit_.turn();
      position += unit_.turn() * std::ceil((bins.low() - position) / unit_.turn());
    }
    spread_point(position, 1, bins, weights);
  }

  [[gnu::flatten]] void split_box(const TileGeometry& places, std::size_t row, std::size_t column,
                                  const Bins& bins, TileWeights& weights) const {
    const Range box = places.position_box(row, column);
    if (!std::isfinite(box.high - box.low)) return;
    double share = 1;
    if (!sector_.is_whole()) {
      const Range arc = places.azimuth_box(row, column);
      share = 0;
      sector_.for_each_part(arc.low, arc.high, [&](double from, double to) {
        share += (to - from) / (arc.high - arc.low);
      });
    }
    if (box.low >= 0 || unit_.is_signed()) return spread_evenly(box, share, bins, weights);
    // Near the beam the box reaches below 0, where no part of the pixel is: that share stays at 0.
    const double below = -box.low / (box.high - box.low);
    spread_point(0, share * below, bins, weights);
    spread_evenly({0, box.high}, share * (1 - below), bins, weights);
    weights.join_repeats();
  }

  void split_arc(const TileGeometry& places, std::size_t row, std::size_t column, const Bins& bins,
                 TileWeights& weights) const {
    const Range arc = places.azimuth_box(row, column);
    int pieces = 0;
    sector_.for_each_part(arc.low, arc.high, [&](double from, double to) {
      const Range part{from * unit_.scale, to * unit_.scale};
      bins.for_each_turn(unit_.turn(), part, [&](double shift) {
        spread_evenly({part.low + shift, part.high + shift}, (to - from) / (arc.high - arc.low),
                      bins, weights);
        ++pieces;
      });
    });
    if (pieces > 1) weights.join_repeats();
  }

  Vertex vertex(double position, double across, double azimuth) const {
    return {along_azimuth_ ? azimuth * unit_.scale : position,
            across_scale_ != 0 ? azimuth * across_scale_ : across, azimuth};
  }

  // The pixel as one quadrilateral, or, if it touches the beam and so has no such outline in
  // polar coordinates, as one from the beam to each side. Returns how many there are.
  std::size_t outline(const TileGeometry& places, std::size_t row, std::size_t column,
                      std::array<Polygon, 4>& pieces) const {
    const auto corner = [&](std::size_t k, double near_azimuth) {
      return vertex(places.corners.corner(row, column, k),
                    across_scale_ != 0 ? 0 : places.across_corners.corner(row, column, k),
                    unwrap(places.azimuth_corners.corner(row, column, k), near_azimuth));
    };
    if (!places.touches_beam(row, column)) {
      const double near = places.azimuth_corners.corner(row, column, 0);
      pieces[0] = Polygon({corner(0, near), corner(1, near), corner(2, near), corner(3, near)});
      return 1;
    }
    std::size_t count = 0;
    for (std::size_t k = 0; k < 4; ++k) {
      const double beam_to_side =
          k % 2 == 0 ? places.beam.column - static_cast<double>(column + corner_columns[k])
                     : places.beam.row - static_cast<double>(row + corner_rows[k]);
      if (std::abs(beam_to_side) <= beam_tolerance) continue;
      const Vertex from = corner(k, places.azimuth_corners.corner(row, column, k));
      const Vertex to = corner((k + 1) % 4, from.azimuth);
      pieces[count++] = Polygon({vertex(beam_position_, beam_across_, from.azimuth), from, to,
                                 vertex(beam_position_, beam_across_, to.azimuth)});
    }
    return count;
  }

  void split_by_area(const Tile& tile, const Bins& bins, TileWeights& weights) const {
    if (rows_ != nullptr) require_one_turn(traits(across_), *rows_);
    PolygonSharer sharer({bins, rows_, unit_.turn(), traits(across_).turn(), sector_}, weights);
    const auto each_pixel = [&](auto&& share_pixel) {
      tile.for_each_pixel([&](std::size_t row, std::size_t column) {
        sharer.start_pixel(row, column);
        share_pixel(row, column);
        sharer.finish_pixel();
      });
    };
    if (split_ == Split::exact) {
      const LabCorners corners(map_, tile);
      Subdivision squares(map_, unit_.unit, across_);
      return each_pixel(
          [&](auto row, auto column) { squares.share(corners.pixel(row, column), sharer); });
    }
    TileGeometry places;
    map_tile(tile, true, places);
    std::array<Polygon, 4> pieces;
    each_pixel([&](auto row, auto column) {
      sharer.add({pieces.data(), outline(places, row, column, pieces)}, 1);
    });
  }

  PixelMap map_;
  const UnitTraits& unit_;
  Split split_;
  bool by_area_;
  bool spans_beam_;  // Otherwise the default range is pyFAI's, which ends at the nearest corner.
  const Bins* rows_;
  Sector sector_;
  double first_azimuth_;
  bool logarithmic_;
  bool along_azimuth_;
  Unit across_;
  double across_scale_;  // From radians, or 0 unless it is an azimuth.
  DetectorPoint beam_;
  double beam_position_;
  double beam_across_;
  bool beam_on_detector_;
};

}  // namespace

std::unique_ptr<Splitter> make_splitter(const Geometry& geometry, const PlanOptions& options,
                                        const Bins* rows) {
  validate(geometry);
  if (geometry.detector.shape.size() == 0) {
    throw ArgumentError("the detector's shape is not known; set it, or integrate a frame first");
  }
  require_wavelength(geometry, options.unit);
  if (traits(options.unit).is_grazing()) return make_grazing_splitter(geometry, options, rows);
  if (rows == nullptr || options.split == Split::full || options.split == Split::exact) {
    return std::make_unique<GeometrySplitter>(geometry, options, rows);
  }
  const PlanOptions across = options_of_rows(options);
  PlanOptions along = options;
  if (traits(across.unit).turn() != 0) along.sector.reset();  // The rows see to it.
  return make_product_splitter(make_splitter(geometry, along), make_splitter(geometry, across),
                               *rows);
}

}  // namespace ringlet::xray
