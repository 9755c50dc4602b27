#include "xray/reference.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ringlet::xray::reference {
namespace {

constexpr double pi = std::numbers::pi;

using Point = std::array<double, 2>;

Point on_detector(const Geometry& geometry, double row, double column) {
  const Detector& detector = geometry.detector;
  const auto orientation = static_cast<int>(detector.orientation);
  if (orientation == 1 || orientation == 2) row = static_cast<double>(detector.shape.rows) - row;
  if (orientation == 1 || orientation == 4)
    column = static_cast<double>(detector.shape.columns) - column;
  return {row * detector.pixel1 - geometry.poni1, column * detector.pixel2 - geometry.poni2};
}

Point centre(const Geometry& geometry, std::size_t pixel) {
  const std::size_t row = pixel / geometry.detector.shape.columns;
  const std::size_t column = pixel % geometry.detector.shape.columns;
  return {static_cast<double>(row) + 0.5, static_cast<double>(column) + 0.5};
}

double overlap(double low, double high, double from, double to) {
  return std::max(0.0, std::min(high, to) - std::max(low, from));
}

// The part of a polygon in which coordinate `axis` lies in [low, high].
std::vector<Point> clip(std::vector<Point> polygon, std::size_t axis, double low, double high) {
  for (const auto& [limit, sign] : {Point{low, 1}, Point{high, -1}}) {
    std::vector<Point> kept;
    for (std::size_t i = 0; i < polygon.size(); ++i) {
      const Point& a = polygon[i];
      const Point& b = polygon[(i + 1) % polygon.size()];
      const bool a_inside = sign * (a[axis] - limit) >= 0;
      if (a_inside) kept.push_back(a);
      if (a_inside == (sign * (b[axis] - limit) >= 0)) continue;
      const double t = (limit - a[axis]) / (b[axis] - a[axis]);
      kept.push_back({a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1])});
    }
    polygon = kept;
  }
  return polygon;
}

double area(const std::vector<Point>& polygon) {
  double twice = 0;
  for (std::size_t i = 1; i + 1 < polygon.size(); ++i) {
    twice += (polygon[i][0] - polygon[0][0]) * (polygon[i + 1][1] - polygon[0][1]) -
             (polygon[i + 1][0] - polygon[0][0]) * (polygon[i][1] - polygon[0][1]);
  }
  return std::abs(twice) / 2;
}

// The share of a pixel in one bin and one arc. All points are (position, azimuth in degrees).
double share(Split split, const Point& middle, const std::vector<Point>& corners, Range bin,
             Range arc) {
  if (split == Split::none) {
    return middle[0] >= bin.low && middle[0] < bin.high && middle[1] >= arc.low &&
           middle[1] < arc.high;
  }
  if (split == Split::full) {
    return area(clip(clip(corners, 0, bin.low, bin.high), 1, arc.low, arc.high)) / area(corners);
  }
  double result = 1;
  for (const std::size_t axis : {0, 1}) {
    double reach = 0;
    for (const Point& corner : corners)
      reach = std::max(reach, std::abs(corner[axis] - middle[axis]));
    const Range inside = axis == 0 ? bin : arc;
    result *=
        overlap(middle[axis] - reach, middle[axis] + reach, inside.low, inside.high) / (2 * reach);
  }
  return result;
}

}  // namespace

double position(const Geometry& geometry, Unit unit, double row, double column) {
  const auto [u, v] = on_detector(geometry, row, column);
  const double v1 = std::cos(geometry.rot1) * v + std::sin(geometry.rot1) * geometry.distance;
  const double w1 = std::cos(geometry.rot1) * geometry.distance - std::sin(geometry.rot1) * v;
  const double u2 = std::cos(geometry.rot2) * u - std::sin(geometry.rot2) * w1;
  const double z = std::sin(geometry.rot2) * u + std::cos(geometry.rot2) * w1;
  const double y = std::cos(geometry.rot3) * u2 - std::sin(geometry.rot3) * v1;
  const double x = std::sin(geometry.rot3) * u2 + std::cos(geometry.rot3) * v1;
  const double r = std::hypot(x, y);
  const auto q_nm = [&](double across) {
    return 4e-9 * pi / geometry.wavelength.value_or(1) * std::sin(std::atan2(across, z) / 2);
  };
  const double q = q_nm(r);
  const double d = 2 * pi / q;
  // In the order of Unit.
  const std::array values{q,
                          q / 10,
                          std::atan2(r, z) * 180 / pi,
                          std::atan2(r, z),
                          r * 1e3,
                          r,
                          d * 1e-9,
                          d,
                          d * 10,
                          1 / (d * d),
                          1 / (100 * d * d),
                          std::atan2(y, x) * 180 / pi,
                          std::atan2(y, x),
                          q_nm(x),
                          q_nm(y),
                          std::log10(q * 1e9),
                          std::log(q),
                          std::log(1 + q),
                          std::log(1 + q / 10),
                          std::asinh(q),
                          std::asinh(q / 10)};
  return values.at(static_cast<std::size_t>(unit));
}

std::vector<Weight> weights(const Geometry& geometry, const PlanOptions& options,
                            const std::vector<double>& edges) {
  std::vector<Range> arcs{{-1e3, 1e3}};
  if (options.sector) {
    const auto [low, high] = *options.sector;
    arcs = {{low - 360, high - 360}, {low, high}, {low + 360, high + 360}};
  }
  std::vector<Weight> result;
  for (std::size_t pixel = 0; pixel < geometry.detector.shape.size(); ++pixel) {
    const auto [row, column] = centre(geometry, pixel);
    const Point middle{position(geometry, options.unit, row, column),
                       position(geometry, Unit::chi_deg, row, column)};
    std::vector<Point> corners;
    double reach = 0;
    for (const auto& [down, right] : {Point{-.5, -.5}, {.5, -.5}, {.5, .5}, {-.5, .5}}) {
      const double azimuth = position(geometry, Unit::chi_deg, row + down, column + right);
      corners.push_back({position(geometry, options.unit, row + down, column + right),
                         middle[1] + std::remainder(azimuth - middle[1], 360)});
      reach = std::max(reach, std::abs(corners.back()[0] - middle[0]));
    }
    for (std::size_t bin = 0; bin + 1 < edges.size(); ++bin) {
      if (edges[bin] > middle[0] + reach || edges[bin + 1] < middle[0] - reach) continue;
      double total = 0;
      for (const Range& arc : arcs) {
        total += share(options.split, middle, corners, {edges[bin], edges[bin + 1]}, arc);
      }
      if (total > 1e-9) result.push_back({pixel, bin, total});
    }
  }
  return result;
}

double solid_angle(const Geometry& geometry, std::size_t pixel) {
  const auto [row, column] = centre(geometry, pixel);
  const auto [u, v] = on_detector(geometry, row, column);
  return std::pow(geometry.distance / std::hypot(geometry.distance, u, v), 3);
}

double polarization(const Geometry& geometry, const Polarization& polarization, std::size_t pixel) {
  const auto [row, column] = centre(geometry, pixel);
  const double cos2 = std::pow(std::cos(position(geometry, Unit::two_theta_rad, row, column)), 2);
  const double chi = position(geometry, Unit::chi_rad, row, column);
  return (1 + cos2 - polarization.factor * std::cos(2 * (chi + polarization.offset)) * (1 - cos2)) /
         2;
}

Sums sum(const std::vector<Weight>& weights, std::size_t bins, const Pixels& pixels,
         ErrorModel errors) {
  const std::vector<double> zeros(bins);
  Sums sums{zeros, zeros, zeros, zeros, zeros};
  for (const auto& [pixel, bin, c] : weights) {
    if (std::isnan(pixels.raw[pixel])) continue;
    sums.signal[bin] += c * (pixels.raw[pixel] - pixels.dark[pixel]);
    sums.normalization[bin] += c * pixels.normalization[pixel];
    sums.normalization_squared[bin] += std::pow(c * pixels.normalization[pixel], 2);
    sums.count[bin] += c;
  }
  for (const auto& [pixel, bin, c] : weights) {
    const double raw = pixels.raw[pixel];
    if (std::isnan(raw)) continue;
    const double expected =
        sums.signal[bin] / sums.normalization[bin] * pixels.normalization[pixel];
    if (errors == ErrorModel::floored) sums.variance[bin] += c * c * std::max(raw, 1.0);
    if (errors == ErrorModel::poisson || errors == ErrorModel::counts) {
      sums.variance[bin] += c * c * std::max(raw, 0.0);
    }
    if (errors == ErrorModel::variance) sums.variance[bin] += c * c * pixels.variance[pixel];
    if (errors == ErrorModel::azimuthal) {
      sums.variance[bin] += std::pow(c * (raw - pixels.dark[pixel] - expected), 2);
    }
  }
  return sums;
}

}  // namespace ringlet::xray::reference
