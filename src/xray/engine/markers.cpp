#include "xray/engine/markers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/visit.hpp"
#include "ringlet/core/error.hpp"

namespace ringlet::xray {
namespace {

Range value_range(DType dtype) {
  return visit_dtype(dtype, []<class T>() {
    return Range{static_cast<double>(std::numeric_limits<T>::lowest()),
                 static_cast<double>(std::numeric_limits<T>::max())};
  });
}

bool is_integer(DType dtype) {
  return dtype != DType::float32 && dtype != DType::float64;
}

}  // namespace

void validate(const Dummy& dummy) {
  if (!std::isfinite(dummy.value) || !std::isfinite(dummy.tolerance) || dummy.tolerance < 0) {
    throw ArgumentError(fmt::format(
        "a dummy needs a finite value and a tolerance of 0 or more, not {} with tolerance {}",
        dummy.value, dummy.tolerance));
  }
}

Markers::Markers(DType dtype, const Dummy& dummy) {
  add(dtype, dummy);
}

Markers::Markers(DType dtype, std::span<const Dummy> dummies, std::optional<double> saturation) {
  const Range values = value_range(dtype);
  if (values.low == 0) first_overload_ = values.high;
  if (saturation && is_integer(dtype) && *saturation < values.high) {
    first_overload_ = std::max(std::floor(*saturation) + 1, 1.0);
  }
  for (const Dummy& dummy : dummies) add(dtype, dummy);
}

void Markers::add(DType dtype, const Dummy& dummy) {
  validate(dummy);
  const Range values = value_range(dtype);
  Range range{dummy.value - dummy.tolerance, dummy.value + dummy.tolerance};
  if (dtype == DType::float32) {
    // A dummy such as -1.1 must match the float nearest to it.
    range = {static_cast<float>(range.low), static_cast<float>(range.high)};
  } else if (is_integer(dtype)) {
    range = {std::ceil(range.low), std::floor(range.high)};
  }
  range = {std::max(range.low, values.low), std::min(range.high, values.high)};
  if (range.low > range.high) return;
  for (std::size_t i = 0; i < range_count_; ++i) {
    if (range.low <= ranges_[i].high && range.high >= ranges_[i].low) {
      ranges_[i] = {std::min(range.low, ranges_[i].low), std::max(range.high, ranges_[i].high)};
      return;
    }
  }
  if (range_count_ == most_ranges) {
    throw ArgumentError(fmt::format("frames can have at most {} separate dummies", most_ranges));
  }
  ranges_[range_count_++] = range;
}

Markers choose_markers(DType dtype, const std::optional<Dummy>& dummy, const Geometry* geometry,
                       std::vector<Dummy> declared, std::optional<double> saturation) {
  // Whoever names -1 for unsigned frames means the value that it wraps round to.
  const bool below_unsigned =
      dummy && value_range(dtype).low == 0 && dummy->value + dummy->tolerance < 0;
  if (dummy && !below_unsigned) return {dtype, *dummy};
  if (geometry != nullptr) {
    if (const auto negative = negative_markers(geometry->detector)) declared.push_back(*negative);
  }
  return {dtype, declared, saturation};
}

bool Markers::contains(double value) const {
  if (first_overload_ && value >= *first_overload_) return true;
  return std::ranges::any_of(
      ranges(), [&](const Range& range) { return value >= range.low && value <= range.high; });
}

}  // namespace ringlet::xray
