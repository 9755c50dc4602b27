#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "ringlet/core/frames.hpp"
#include "ringlet/xray/settings.hpp"
#include "xray/plan/plan_data.hpp"

namespace ringlet::xray {

/// The corrections that are on. Images are null when they are off.
struct Corrections {
  std::shared_ptr<const Frames> dark;
  std::shared_ptr<const Frames> flat;
  std::shared_ptr<const Frames> absorption;
  std::shared_ptr<const Frames> solid_angle_image;
  bool solid_angle = false;  ///< from the geometry
  bool sensor_efficiency = false;
  std::optional<Polarization> polarization;
  std::optional<Dummy> dummy;
};

/// Σ c n, Σ (c n)² and Σ c, in the order of Sum.
using NormalizationSums = std::array<double, 3>;

/// All that is the same in every frame, worked out once for a plan.
struct PixelTerms {
  PixelTerms(const PlanData& plan, const Corrections& corrections, Precision precision);

  std::size_t bytes() const;

  /// The product of the corrections, in the working precision.
  Frames normalization;
  /// In the working precision, or empty. A pixel whose corrections are unusable is NaN here, which
  /// leaves it out of every frame just as a marker would.
  Frames dark;
  /// For each band and run, when all its pixels hold a measurement.
  std::vector<std::vector<NormalizationSums>> run_sums;
  /// For each band and slot: its runs' sums, added in their order.
  std::vector<std::vector<NormalizationSums>> slot_sums;
};

}  // namespace ringlet::xray
