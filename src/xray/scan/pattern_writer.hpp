#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ringlet/xray/patterns.hpp"

namespace ringlet::xray {

/// Consecutive rows of a scan's output.
struct PatternBlock {
  std::size_t first_row = 0;
  Patterns patterns;
  /// For each row, how many of its frames were missing. A row with none left has only empty bins.
  std::vector<std::uint32_t> missing;
  /// For each row, the monitor that is already part of its normalization; empty without monitors.
  std::vector<double> monitors;
};

/// Takes a scan's rows in order, from one thread at a time.
class PatternWriter {
 public:
  virtual ~PatternWriter() = default;

  virtual void write(const PatternBlock& block) = 0;

  /// Called after the last row. Output must not pass for complete unless this has returned.
  virtual void finish() = 0;
};

}  // namespace ringlet::xray
