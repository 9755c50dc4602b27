#pragma once

#include <optional>
#include <span>

#include "xray/plan/bins.hpp"
#include "xray/plan/unit_traits.hpp"

namespace ringlet::xray {

/// All bins of a plan, as the engines count them: row by row, and then as many again for each lag
/// of the covariance. The weights there are √(c c'), so a variance's sum is the covariance.
struct Axes {
  Bins columns;
  std::optional<Bins> rows;  ///< none for a cut
  std::size_t lags = 0;
  bool lacks_covariance = false;  ///< Bins share pixels, and the lags do not tell of it.

  std::size_t shown() const { return columns.size() * (rows ? rows->size() : 1); }
  std::size_t size() const { return shown() * (1 + lags); }

  std::span<const double> row_edges() const {
    return rows ? rows->edges() : std::span<const double>();
  }
  std::span<const double> row_centres() const {
    return rows ? rows->centres() : std::span<const double>();
  }

  bool operator==(const Axes&) const = default;
};

/// The rows of `options` as the options of a plan of their own.
PlanOptions options_of_rows(const PlanOptions& options);

/// Throws ArgumentError if the unit is an azimuth, and the bins span more than a circle.
void require_one_turn(const UnitTraits& unit, const Bins& bins);

/// Throws ArgumentError if the two axes, or one and the other options, do not go together.
void validate_axes(const PlanOptions& options);

}  // namespace ringlet::xray
