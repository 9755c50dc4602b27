#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ringlet/core/frames.hpp"
#include "ringlet/xray/geometry.hpp"
#include "ringlet/xray/unit.hpp"

namespace ringlet::xray {

/// How a pixel is shared among the bins that it covers.
enum class Split {
  none,   ///< all of it goes to the bin of its centre
  bbox,   ///< evenly over its radial extent
  full,   ///< by the area of the quadrilateral of its corners
  exact,  ///< by its true area on the detector, within 1e-4
};

struct Range {
  double low = 0;
  double high = 0;

  bool operator==(const Range&) const = default;
};

/// A second axis across the bins. It makes a cake of them, or with other units a map.
struct Rows {
  /// With 0 there are no rows, and a pattern takes what lies within `range`: a cut.
  std::size_t bins = 360;
  Unit unit = Unit::chi_deg;
  /// By default the extent of the unmasked pixels, or for azimuths the sector, if there is one.
  std::optional<Range> range;

  bool operator==(const Rows&) const = default;
};

/// How a film lies in the beam, for the units qip and qoop. The angles are pyFAI's, in radians.
struct Grazing {
  double incidence = 0;
  double tilt = 0;             ///< about the beam
  int sample_orientation = 1;  ///< from 1 to 8, as in EXIF

  bool operator==(const Grazing&) const = default;
};

struct PlanOptions {
  std::size_t bins = 1000;
  Unit unit = Unit::q_nm;
  Split split = Split::bbox;
  /// The outer edges of the bins; by default the extent of the unmasked pixels.
  std::optional<Range> range;
  /// Azimuths in degrees, from `low` upward to `high`; it may cross ±180.
  std::optional<Range> sector;
  /// Edges in a geometric series.
  bool logarithmic = false;
  /// Rising edges, in place of `bins`, `range` and `logarithmic`.
  std::vector<double> edges;
  std::optional<Rows> rows;
  /// Default azimuths run from 0 to 360°, and not from -180 to 180°.
  bool cut_at_zero = false;
  Grazing grazing;
  /// Patterns get the covariances of bins that share pixels. It takes errors from counts or a
  /// supplied variance, a plain mean, and no rows.
  bool covariance = false;

  bool operator==(const PlanOptions&) const = default;
};

/// A caller's own place for every pixel, row-major. A pixel whose place is not finite is left out.
struct PixelPositions {
  Shape shape;
  std::vector<double> centres;
  /// A pixel covers centre ± half-width. May be empty: then no pixel is split.
  std::vector<double> half_widths;
};

struct PlanData;

/// Each pixel's weight in each bin. Immutable; copies share the weights, between threads too.
///
/// In a mask, any non-zero value leaves its pixel out. Wrong options throw ArgumentError.
class Plan {
 public:
  /// The detector's shape must be known. Its gaps add to `mask`.
  explicit Plan(const Geometry& geometry, const PlanOptions& options = {}, FrameView mask = {});

  /// `options.unit` is not used; a sector, rows and splitting by area need a geometry.
  explicit Plan(PixelPositions positions, const PlanOptions& options = {}, FrameView mask = {});

  Shape shape() const;
  /// Of all rows together.
  std::size_t bin_count() const;
  /// One more than there are bins in a row. A bin holds its lower edge, and the last its upper edge
  /// too.
  std::span<const double> edges() const;
  /// The mean of each bin's edges; for logarithmic bins the geometric mean.
  std::span<const double> centres() const;
  /// The same for the rows; empty if there are none.
  std::span<const double> row_edges() const;
  std::span<const double> row_centres() const;
  std::size_t weight_count() const;

 private:
  friend class PlanAccess;
  explicit Plan(std::shared_ptr<const PlanData> data) : data_(std::move(data)) {}

  std::shared_ptr<const PlanData> data_;
};

}  // namespace ringlet::xray
