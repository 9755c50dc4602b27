#include "xray/plan/pixel_map.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "ringlet/core/error.hpp"
#include "xray/plan/unit_traits.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "xray/plan/pixel_map.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ringlet::xray::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::CappedTag<double, PointGrid::padding>;
using Vector = hn::Vec<Doubles>;
constexpr Doubles d;

// z runs along the beam.
struct LabPoint {
  Vector x, y, z;
};

HWY_INLINE Vector splat(double value) {
  return hn::Set(d, value);
}

template <class Function>
HWY_INLINE void evaluate(const PixelMap::Pose& pose, const PointGrid& grid, Function function) {
  const auto& turn = pose.rotation;
  for (std::size_t row = 0; row < grid.rows; ++row) {
    const double u = (grid.first.row + static_cast<double>(row)) * pose.row_pitch + pose.row_offset;
    const Vector y = splat(turn[0][0] * u + turn[0][2] * pose.distance);
    const Vector x = splat(turn[1][0] * u + turn[1][2] * pose.distance);
    const Vector z = splat(turn[2][0] * u + turn[2][2] * pose.distance);
    Vector columns = hn::Iota(d, 0) + splat(grid.first.column);
    for (std::size_t column = 0; column < grid.columns; column += hn::Lanes(d)) {
      const Vector v = columns * splat(pose.column_pitch) + splat(pose.column_offset);
      const LabPoint point{hn::MulAdd(splat(turn[1][1]), v, x), hn::MulAdd(splat(turn[0][1]), v, y),
                           hn::MulAdd(splat(turn[2][1]), v, z)};
      hn::StoreU(function(point), d, grid.values + row * grid.stride + column);
      columns = columns + splat(static_cast<double>(hn::Lanes(d)));
    }
  }
}

template <class Function>
HWY_INLINE void evaluate(const PixelMap::Pose& /*pose*/, const LabPoints& points,
                         Function function) {
  const auto [x, y, z] = points.coordinates;
  for (std::size_t k = 0; k < points.count; k += hn::Lanes(d)) {
    const LabPoint point{hn::LoadU(d, x + k), hn::LoadU(d, y + k), hn::LoadU(d, z + k)};
    hn::StoreU(function(point), d, points.values + k);
  }
}

HWY_INLINE Vector radius_squared(const LabPoint& point) {
  return point.x * point.x + point.y * point.y;
}

// atan2(√across², along), through the half angle, which has no cancellation near 0 or π.
HWY_INLINE Vector polar_angle(Vector across_squared, Vector along) {
  const Vector sum = hn::Sqrt(across_squared + along * along) + hn::Abs(along);
  const Vector tangent = hn::IfThenZeroElse(sum == hn::Zero(d), hn::Sqrt(across_squared) / sum);
  const Vector angle = splat(2) * hn::Atan(d, tangent);
  return hn::IfThenElse(along < hn::Zero(d), splat(std::numbers::pi) - angle, angle);
}

// The sine of half that angle.
HWY_INLINE Vector half_sine(Vector across_squared, Vector along) {
  const Vector length = hn::Sqrt(across_squared + along * along);
  const Vector sum = length + hn::Abs(along);
  const Vector above = hn::IfThenElse(along < hn::Zero(d), sum * sum, across_squared);
  return hn::Sqrt(above / (splat(2) * length * sum));
}

template <class Points>
void map_unit(const PixelMap::Pose& pose, const UnitTraits& unit, double wavelength,
              const Points& grid) {
  const double largest_q = 4 * std::numbers::pi / wavelength * unit.q_scale;
  const auto q = [=](const LabPoint& p) {
    return splat(largest_q) * half_sine(radius_squared(p), p.z);
  };
  const auto q_along = [=](Vector across, Vector z) {
    return hn::CopySign(splat(largest_q) * half_sine(across * across, z), across);
  };
  const auto map = [&](auto function) {
    evaluate(pose, grid, [&](const LabPoint& p) { return function(p) * splat(unit.scale); });
  };
  switch (unit.quantity) {
    case Quantity::q:
      return map(q);
    case Quantity::two_theta:
      return map([](const LabPoint& p) { return polar_angle(radius_squared(p), p.z); });
    case Quantity::radius:
      return map([](const LabPoint& p) { return hn::Sqrt(radius_squared(p)); });
    case Quantity::d:
      return map([&](const LabPoint& p) { return splat(1) / q(p); });
    case Quantity::q_squared:
      return map([&](const LabPoint& p) { return q(p) * q(p); });
    case Quantity::chi:
      return map([](const LabPoint& p) { return hn::CopySign(polar_angle(p.y * p.y, p.x), p.y); });
    case Quantity::qx:
      return map([&](const LabPoint& p) { return q_along(p.x, p.z); });
    case Quantity::qy:
      return map([&](const LabPoint& p) { return q_along(p.y, p.z); });
    case Quantity::log_q:
      return map([&](const LabPoint& p) {
        const Vector value = q(p);
        return hn::IfThenElse(value > hn::Zero(d), hn::Log(d, value),
                              splat(-std::numeric_limits<double>::infinity()));
      });
    case Quantity::log1p_q:
      return map([&](const LabPoint& p) { return hn::Log1p(d, q(p)); });
    case Quantity::arcsinh_q:
      return map([&](const LabPoint& p) { return hn::Asinh(d, q(p)); });
    case Quantity::qip:
    case Quantity::qoop:
      throw ArgumentError("qip and qoop depend on the film's angles, and serve only as axes");
  }
}

void map_positions(const PixelMap::Pose& pose, const UnitTraits& unit, double wavelength,
                   const PointGrid& grid) {
  map_unit(pose, unit, wavelength, grid);
}

void map_lab_points(const PixelMap::Pose& pose, const UnitTraits& unit, double wavelength,
                    const LabPoints& points) {
  map_unit(pose, unit, wavelength, points);
}

void map_coordinates(const PixelMap::Pose& pose, LabAxis axis, const PointGrid& grid) {
  evaluate(pose, grid, [&](const LabPoint& p) {
    return axis == LabAxis::x ? p.x : axis == LabAxis::y ? p.y : p.z;
  });
}

void map_solid_angle(const PixelMap::Pose& pose, const PointGrid& grid) {
  evaluate(pose, grid, [&](const LabPoint& p) {
    const Vector cosine = splat(pose.distance) / hn::Sqrt(radius_squared(p) + p.z * p.z);
    return cosine * cosine * cosine;
  });
}

// ½[1 + cos²2θ − f cos 2(χ + offset) sin²2θ], written in x, y and z.
void map_polarization(const PixelMap::Pose& pose, double factor, double offset,
                      const PointGrid& grid) {
  const double straight = factor * std::cos(2 * offset);
  const double diagonal = 2 * factor * std::sin(2 * offset);
  evaluate(pose, grid, [&](const LabPoint& p) {
    const Vector loss = splat(straight) * (p.x * p.x - p.y * p.y) - splat(diagonal) * p.x * p.y;
    return splat(0.5) * (splat(1) + (p.z * p.z - loss) / (radius_squared(p) + p.z * p.z));
  });
}

}  // namespace
}  // namespace ringlet::xray::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringlet::xray {

HWY_EXPORT(map_positions);
HWY_EXPORT(map_lab_points);
HWY_EXPORT(map_coordinates);
HWY_EXPORT(map_solid_angle);
HWY_EXPORT(map_polarization);

PixelMap::PixelMap(const Geometry& geometry) : wavelength_(geometry.wavelength.value_or(1)) {
  const Detector& detector = geometry.detector;
  const auto flips = [&](Orientation axis) {
    return detector.orientation == axis || detector.orientation == Orientation::flip_both;
  };
  pose_ = {detector.pixel1, -geometry.poni1, detector.pixel2, -geometry.poni2, geometry.distance};
  if (flips(Orientation::flip_rows)) {
    pose_.row_pitch = -detector.pixel1;
    pose_.row_offset += static_cast<double>(detector.shape.rows) * detector.pixel1;
  }
  if (flips(Orientation::flip_columns)) {
    pose_.column_pitch = -detector.pixel2;
    pose_.column_offset += static_cast<double>(detector.shape.columns) * detector.pixel2;
  }
  const auto rotate = [](double& first, double& second, double angle) {
    const double turned = std::cos(angle) * first - std::sin(angle) * second;
    second = std::sin(angle) * first + std::cos(angle) * second;
    first = turned;
  };
  for (std::size_t axis = 0; axis < 3; ++axis) {
    std::array<double, 3> image{};
    image[axis] = 1;
    rotate(image[2], image[1], geometry.rot1);
    rotate(image[0], image[2], geometry.rot2);
    rotate(image[0], image[1], geometry.rot3);
    for (std::size_t i = 0; i < 3; ++i) pose_.rotation[i][axis] = image[i];
  }
}

void PixelMap::positions(Unit unit, const PointGrid& grid) const {
  HWY_DYNAMIC_DISPATCH(map_positions)(pose_, traits(unit), wavelength_, grid);
}

double PixelMap::position(Unit unit, DetectorPoint point) const {
  std::array<double, PointGrid::padding> values{};
  positions(unit, {point, 1, 1, values.data(), values.size()});
  return values[0];
}

void PixelMap::positions(Unit unit, const LabPoints& points) const {
  HWY_DYNAMIC_DISPATCH(map_lab_points)(pose_, traits(unit), wavelength_, points);
}

void PixelMap::coordinates(LabAxis axis, const PointGrid& grid) const {
  HWY_DYNAMIC_DISPATCH(map_coordinates)(pose_, axis, grid);
}

void PixelMap::solid_angle(const PointGrid& grid) const {
  HWY_DYNAMIC_DISPATCH(map_solid_angle)(pose_, grid);
}

void PixelMap::polarization(double factor, double offset, const PointGrid& grid) const {
  HWY_DYNAMIC_DISPATCH(map_polarization)(pose_, factor, offset, grid);
}

std::optional<DetectorPoint> PixelMap::beam() const {
  // The rotation's last row is the beam's direction in the detector's own axes.
  const auto [along_u, along_v, along_normal] = pose_.rotation[2];
  if (std::abs(along_normal) < 1e-12) return std::nullopt;
  const double reach = pose_.distance / along_normal;
  return DetectorPoint{(along_u * reach - pose_.row_offset) / pose_.row_pitch,
                       (along_v * reach - pose_.column_offset) / pose_.column_pitch};
}

}  // namespace ringlet::xray
#endif
