#include "xray/plan/bins.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/limits.hpp"
#include "ringlet/core/error.hpp"
#include "xray/plan/axes.hpp"
#include "xray/plan/sector.hpp"
#include "xray/plan/unit_traits.hpp"

namespace ringlet::xray {
namespace {

void validate_edges(const std::vector<double>& edges) {
  for (std::size_t i = 0; i < edges.size(); ++i) {
    if (!std::isfinite(edges[i]))
      throw ArgumentError(fmt::format("edge {} is {}", i + 1, edges[i]));
    if (i > 0 && edges[i] <= edges[i - 1]) {
      throw ArgumentError(fmt::format("bin edges must rise, but edge {} is {} after {}", i + 1,
                                      edges[i], edges[i - 1]));
    }
  }
}

}  // namespace

Range default_range(const Range& extent, const PlanOptions& options) {
  if (!(extent.low <= extent.high)) {
    throw ArgumentError("every pixel is masked, so there is nothing to integrate");
  }
  if (options.logarithmic && extent.low <= 0) {
    throw ArgumentError(fmt::format(
        "logarithmic bins need positive positions, but the pixels start at {:.6g}; give a range",
        extent.low));
  }
  if (extent.high - extent.low == traits(options.unit).turn() && extent.low < extent.high)
    return extent;
  // pyFAI widens its default range by this much; following it keeps the bins the same.
  constexpr double margin = 1 + 0x1p-23;
  return {extent.low, extent.high > 0 ? extent.high * margin : extent.high / margin};
}

void validate(const PlanOptions& options) {
  if (options.sector) Sector::validate(*options.sector);
  if (options.edges.size() == 1) throw ArgumentError("bins need at least 2 edges, not 1");
  const std::size_t bins = options.edges.empty() ? options.bins : options.edges.size() - 1;
  if (bins == 0 || bins > limits::bins) {
    throw ArgumentError(
        fmt::format("the number of bins must be 1 to {}, not {}", limits::bins, bins));
  }
  validate_edges(options.edges);
  validate_axes(options);
  if (!options.edges.empty() && (options.range || options.logarithmic)) {
    throw ArgumentError("bin edges already fix the range and spacing; give one or the other");
  }
  if (!options.range) return;
  const auto [low, high] = *options.range;
  if (!std::isfinite(high - low) || low >= high) {
    throw ArgumentError(fmt::format(
        "the range {} to {} is empty or unbounded; give two finite numbers, the lower first", low,
        high));
  }
  if (options.logarithmic && low <= 0) {
    throw ArgumentError(fmt::format("logarithmic bins need a range above 0, not from {}", low));
  }
}

Bins::Bins(const PlanOptions& options, const std::function<Range()>& extent)
    : edges_(options.edges) {
  validate(options);
  if (edges_.empty()) {
    const auto [low, high] = options.range ? *options.range : default_range(extent(), options);
    const auto count = static_cast<double>(options.bins);
    for (std::size_t i = 0; i < options.bins; ++i) {
      const auto step = static_cast<double>(i);
      edges_.push_back(options.logarithmic ? low * std::pow(high / low, step / count)
                                           : low + (high - low) * step / count);
    }
    edges_.push_back(high);
    if (std::adjacent_find(edges_.begin(), edges_.end(), std::greater_equal()) != edges_.end()) {
      throw ArgumentError(
          fmt::format("the range {} to {} is too narrow for {} bins", low, high, options.bins));
    }
    if (!options.logarithmic) bins_per_unit_ = count / (high - low);
  }
  for (std::size_t i = 0; i + 1 < edges_.size(); ++i) {
    centres_.push_back(options.logarithmic ? std::sqrt(edges_[i] * edges_[i + 1])
                                           : (edges_[i] + edges_[i + 1]) / 2);
  }
}

}  // namespace ringlet::xray
