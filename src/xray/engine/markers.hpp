#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "ringlet/core/frames.hpp"
#include "ringlet/xray/plan.hpp"

namespace ringlet::xray {

/// The values of one pixel type that stand for no measurement. All bounds are values of that
/// type, so that engines can compare raw pixels with them exactly.
class Markers {
 public:
  static constexpr std::size_t most_ranges = 3;

  /// No value is a marker.
  Markers() = default;

  /// Only `dummy`.
  Markers(DType dtype, const Dummy& dummy);

  /// The top value of an unsigned type or an integer above `saturation`, and `dummies`.
  Markers(DType dtype, std::span<const Dummy> dummies, std::optional<double> saturation);

  /// Closed ranges of values.
  std::span<const Range> ranges() const { return {ranges_.data(), range_count_}; }

  /// This value and all above are overloads. Only for integer types.
  std::optional<double> first_overload() const { return first_overload_; }

  bool contains(double value) const;

 private:
  void add(DType dtype, const Dummy& dummy);

  std::array<Range, most_ranges> ranges_{};
  std::size_t range_count_ = 0;
  std::optional<double> first_overload_;
};

/// The markers in force: a user's `dummy`, or else the defaults of the type, of the geometry's
/// detector (if there is one) and those that the frames' source has `declared`.
Markers choose_markers(DType dtype, const std::optional<Dummy>& dummy, const Geometry* geometry,
                       std::vector<Dummy> declared = {}, std::optional<double> saturation = {});

/// Throws ArgumentError unless the value is a number and the tolerance is 0 or more.
void validate(const Dummy& dummy);

}  // namespace ringlet::xray
