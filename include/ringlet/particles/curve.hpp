#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "ringlet/particles/simulation.hpp"

namespace ringlet::particles {

struct CurveOptions {
  /// In x and the time t. One gives a graph, and two or three, parted by commas, the coordinates.
  std::string formula;
  std::optional<std::pair<double, double>> range;  ///< Of x.

  std::string column;                  ///< Of a signal's file. By default the one after the times.
  std::optional<std::size_t> samples;  ///< So many of a signal are shown at once.
};

/// Points along a line that moves with time. An input, or data with positions of time and value, is
/// a signal that scrolls past. The scenes are wave and knot.
Simulation curve(const compute::Queue& queue, const Setup& setup = {},
                 const CurveOptions& options = {});

}  // namespace ringlet::particles
