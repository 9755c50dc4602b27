#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "ringlet/xray/geometry.hpp"
#include "ringlet/xray/unit.hpp"

namespace ringlet::xray {

/// A place on the detector, in pixels of the stored frame: pixel (0, 0) has its centre at ½, ½.
struct DetectorPoint {
  double row = 0;
  double column = 0;
};

/// Points one pixel apart, and where the value of each goes.
struct PointGrid {
  /// Whole vectors are stored, so each row needs room for a multiple of this many values.
  static constexpr std::size_t padding = 8;

  DetectorPoint first;
  std::size_t rows = 0;
  std::size_t columns = 0;
  double* values = nullptr;
  std::size_t stride = 0;
};

/// z runs along the beam.
enum class LabAxis { x, y, z };

/// Places in the laboratory. Each array has room for a multiple of PointGrid::padding.
struct LabPoints {
  std::array<const double*, 3> coordinates;
  std::size_t count = 0;
  double* values = nullptr;
};

/// Evaluates a geometry at points of its detector, in double precision and vector code.
class PixelMap {
 public:
  /// The detector's shape must be known.
  explicit PixelMap(const Geometry& geometry);

  /// The geometry must have a wavelength if the unit needs one.
  void positions(Unit unit, const PointGrid& grid) const;
  double position(Unit unit, DetectorPoint point) const;
  void positions(Unit unit, const LabPoints& points) const;

  /// In metres from the sample.
  void coordinates(LabAxis axis, const PointGrid& grid) const;

  /// Relative to a pixel at the point of normal incidence.
  void solid_angle(const PointGrid& grid) const;

  /// `offset` turns the plane of polarization, in radians.
  void polarization(double factor, double offset, const PointGrid& grid) const;

  /// Where the beam's axis meets the detector's plane, unless they are parallel.
  std::optional<DetectorPoint> beam() const;

  /// The affine map from a point to the laboratory.
  struct Pose {
    double row_pitch;  ///< u = row * row_pitch + row_offset, in metres from the PONI
    double row_offset;
    double column_pitch;  ///< and v likewise
    double column_offset;
    double distance;
    std::array<std::array<double, 3>, 3> rotation;  ///< (y, x, z) from (u, v, distance)
  };

 private:
  Pose pose_{};
  double wavelength_;
};

}  // namespace ringlet::xray
