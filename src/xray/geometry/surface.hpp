#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "ringlet/xray/detector.hpp"

namespace ringlet::xray {

class BicubicSpline;
struct Model;
struct ModuleAxis;

/// A place on the detector, in pixels of the stored frame: pixel (0, 0) has its centre at ½, ½.
struct DetectorPoint {
  double row = 0;
  double column = 0;
};

/// From a pixel's centre to its corners, in order round it.
inline constexpr std::array<DetectorPoint, 4> corner_steps{
    {{-0.5, -0.5}, {0.5, -0.5}, {0.5, 0.5}, {-0.5, 0.5}}};

/// Places the pixels of any detector in its own axes, a piece of a row at a time. Each function
/// takes `count` points one column apart, from `first` on.
class Surface {
 public:
  static constexpr std::size_t most_points = 64;
  using Values = std::array<double, most_points>;

  /// Along axes 1 and 2, and away from the sample.
  struct Points {
    Values u, v, w;
  };

  /// The detector's shape must be known. Throws ArgumentError if its layout does not fit it.
  explicit Surface(const Detector& detector);

  /// Whether it is a flat grid of even pixels.
  bool is_regular() const;
  /// Whether the pixels have corners of their own, and so need not join.
  bool has_corners() const { return corners_ != nullptr || !row_sides_.empty(); }
  /// Whether it leaves the plane w = 0.
  bool has_heights() const { return has_heights_; }

  /// In metres. Each point is moved by `step` as a part of the pixel that it lies in.
  void place(DetectorPoint first, DetectorPoint step, std::size_t count, Points& points) const;

  /// The unit normals of the points' pixels, to either side.
  void normals(DetectorPoint first, std::size_t count, Points& normals) const;

  /// Multiplies `values` by the factor by which a spline stretches the pixels with these centres.
  void stretch(DetectorPoint first, std::size_t count, double* values) const;

  /// Of a pixel of the stored frame, as with_corners takes them. It must have corners.
  std::array<double, 12> corners_of(std::size_t row, std::size_t column) const;

 private:
  /// Where a row or column of a model begins and ends.
  struct Sides {
    std::array<double, 2> place;
    std::array<double, 2> height;
  };

  static std::vector<Sides> sides_of(const ModuleAxis& axis, std::size_t count, std::size_t sensor,
                                     double pitch, std::size_t binning);
  void lay_out(const Model& model, Shape binning);
  DetectorPoint mirrored(DetectorPoint point) const;
  /// In unbinned pixels, from a point that is already mirrored.
  void shift(const BicubicSpline& spline, DetectorPoint first, std::size_t count,
             Values& shifts) const;
  void place_by_corners(DetectorPoint first, DetectorPoint step, std::size_t count,
                        Points& points) const;

  PixelLayout held_;
  const LayoutData* layout_;
  const float* corners_ = nullptr;
  std::vector<Sides> row_sides_;  ///< of an uneven model, in place of `corners_`
  std::vector<Sides> column_sides_;
  bool has_heights_ = false;
  Shape shape_;
  double pixel1_;
  double pixel2_;
  bool flips_rows_;
  bool flips_columns_;
  DetectorPoint binning_{1, 1};
};

}  // namespace ringlet::xray
