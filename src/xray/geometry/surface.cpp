#include "xray/geometry/surface.hpp"

#include <algorithm>
#include <cmath>

#include "xray/geometry/layout.hpp"

namespace ringlet::xray {
namespace {

// Points beyond the detector belong to its outermost pixels.
std::size_t pixel_at(double place, std::size_t count) {
  return place >= 1 ? static_cast<std::size_t>(std::min(place, static_cast<double>(count - 1))) : 0;
}

}  // namespace

Surface::Surface(const Detector& detector)
    : held_(detector.layout),
      layout_(LayoutData::of(held_)),
      shape_(detector.shape),
      pixel1_(detector.pixel1),
      pixel2_(detector.pixel2),
      flips_rows_(detector.orientation == Orientation::flip_rows ||
                  detector.orientation == Orientation::flip_both),
      flips_columns_(detector.orientation == Orientation::flip_columns ||
                     detector.orientation == Orientation::flip_both) {
  if (layout_ == nullptr) return;
  require_fitting_layout(detector);
  if (!layout_->corners.empty()) corners_ = layout_->corners.data();
  binning_ = {std::round(pixel1_ / layout_->pixel1), std::round(pixel2_ / layout_->pixel2)};
}

bool Surface::is_regular() const {
  return layout_ == nullptr || (!layout_->spline && !has_corners());
}

bool Surface::has_heights() const {
  return layout_ != nullptr && layout_->has_heights;
}

DetectorPoint Surface::mirrored(DetectorPoint point) const {
  return {flips_rows_ ? static_cast<double>(shape_.rows) - point.row : point.row,
          flips_columns_ ? static_cast<double>(shape_.columns) - point.column : point.column};
}

const float* Surface::corners_of(std::size_t row, std::size_t column) const {
  if (flips_rows_) row = shape_.rows - 1 - row;
  if (flips_columns_) column = shape_.columns - 1 - column;
  return corners_ + (row * shape_.columns + column) * corner_values;
}

void Surface::shift(const BicubicSpline& spline, DetectorPoint first, std::size_t count,
                    Values& shifts) const {
  spline.evaluate(first.column * binning_.column,
                  flips_columns_ ? -binning_.column : binning_.column, first.row * binning_.row,
                  std::span(shifts).first(count));
}

void Surface::place(DetectorPoint first, DetectorPoint step, std::size_t count,
                    Points& points) const {
  if (has_corners()) return place_by_corners(first, step, count, points);
  const DetectorPoint start = mirrored({first.row + step.row, first.column + step.column});
  const double direction = flips_columns_ ? -1 : 1;
  for (std::size_t k = 0; k < count; ++k) {
    points.u[k] = start.row * pixel1_;
    points.v[k] = (start.column + direction * static_cast<double>(k)) * pixel2_;
    points.w[k] = 0;
  }
  if (layout_ == nullptr || !layout_->spline) return;
  Values shifts;
  shift(layout_->spline->row_shift, start, count, shifts);
  for (std::size_t k = 0; k < count; ++k) points.u[k] += shifts[k] * layout_->pixel1;
  shift(layout_->spline->column_shift, start, count, shifts);
  for (std::size_t k = 0; k < count; ++k) points.v[k] += shifts[k] * layout_->pixel2;
}

void Surface::place_by_corners(DetectorPoint first, DetectorPoint step, std::size_t count,
                               Points& points) const {
  const std::size_t row = pixel_at(first.row, shape_.rows);
  double down = first.row - static_cast<double>(row) + step.row;
  if (flips_rows_) down = 1 - down;
  for (std::size_t k = 0; k < count; ++k) {
    const double place = first.column + static_cast<double>(k);
    const std::size_t column = pixel_at(place, shape_.columns);
    double across = place - static_cast<double>(column) + step.column;
    if (flips_columns_) across = 1 - across;
    const float* own = corners_of(row, column);
    const auto blend = [&](std::size_t axis) {
      return (1 - across) * ((1 - down) * own[axis] + down * own[3 + axis]) +
             across * ((1 - down) * own[9 + axis] + down * own[6 + axis]);
    };
    points.w[k] = blend(0);
    points.u[k] = blend(1);
    points.v[k] = blend(2);
  }
}

void Surface::normals(DetectorPoint first, std::size_t count, Points& normals) const {
  std::fill_n(normals.u.begin(), count, 0);
  std::fill_n(normals.v.begin(), count, 0);
  std::fill_n(normals.w.begin(), count, 1);
  if (!has_heights()) return;
  const std::size_t row = pixel_at(first.row, shape_.rows);
  for (std::size_t k = 0; k < count; ++k) {
    const float* own =
        corners_of(row, pixel_at(first.column + static_cast<double>(k), shape_.columns));
    const auto diagonal = [&](std::size_t from) {
      const auto along = [&](std::size_t at) { return static_cast<double>(own[at + 6]) - own[at]; };
      return std::array{along(from), along(from + 1), along(from + 2)};
    };
    const auto [w1, u1, v1] = diagonal(0);
    const auto [w2, u2, v2] = diagonal(3);
    const double u = v1 * w2 - w1 * v2;
    const double v = w1 * u2 - u1 * w2;
    const double w = u1 * v2 - v1 * u2;
    const double length = std::sqrt(u * u + v * v + w * w);
    normals.u[k] = u / length;
    normals.v[k] = v / length;
    normals.w[k] = w / length;
  }
}

void Surface::stretch(DetectorPoint first, std::size_t count, double* values) const {
  if (layout_ == nullptr || !layout_->spline) return;
  const DetectorPoint centre = mirrored(first);
  const auto along = [&](const BicubicSpline& spline, DetectorPoint half, double binning) {
    Values low;
    Values high;
    shift(spline, {centre.row - half.row, centre.column - half.column}, count, low);
    shift(spline, {centre.row + half.row, centre.column + half.column}, count, high);
    for (std::size_t k = 0; k < count; ++k) values[k] *= 1 + (high[k] - low[k]) / binning;
  };
  along(layout_->spline->row_shift, {0.5, 0}, binning_.row);
  along(layout_->spline->column_shift, {0, 0.5}, binning_.column);
}

}  // namespace ringlet::xray
