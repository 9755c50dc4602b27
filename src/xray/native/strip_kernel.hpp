#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/host_array.hpp"
#include "xray/engine/markers.hpp"
#include "xray/engine/pixel_terms.hpp"

namespace ringlet::xray {

/// The most frames that one pass over the weights serves.
inline constexpr std::size_t most_pass_frames = 16;

/// Running sums for a list of bins and the frames of one pass.
struct PassSums {
  /// Zeroes the sums of `slots` bins, each `lanes` frames wide.
  void reset(std::size_t slots, std::size_t lanes);

  /// Signal, then variance: [2][width].
  double* measured(std::size_t slot) { return measured_.data() + slot * 2 * width; }

  /// What pixels without a measurement take from the NormalizationSums: [3][width].
  /// Few bins lose any, so this is zeroed only when it is first asked for.
  double* lost(std::size_t slot);
  bool has_lost(std::size_t slot) const { return has_lost_[slot] != 0; }

  std::size_t width = 0;
  std::array<std::uint32_t, most_pass_frames> overloads{};

 private:
  HostArray<double> measured_;
  HostArray<double> lost_;
  std::vector<std::uint8_t> has_lost_;
};

/// What is done with the frames of one pass.
struct Pass {
  const PlanData& plan;
  const PixelTerms& terms;
  DType dtype;
  const Markers& markers;
  ErrorModel errors;
  DType variance_dtype;
  /// [bin][width]. With these, the pass sums only the squared distances from them.
  const double* means;
};

/// The first row of one strip, in each frame of a pass.
struct StripRows {
  std::span<const std::byte* const> pixels;
  std::span<const std::byte* const> variances;  ///< only for ErrorModel::variance
};

/// The width of the sums for a pass of this many frames.
std::size_t pass_width(std::size_t frames);

/// Adds one strip of a band to the sums of the band's bins. A frame gets the same bits whatever
/// other frames share its pass.
void sum_strip(const Pass& pass, std::size_t band, std::size_t strip, const StripRows& rows,
               PassSums& sums);

}  // namespace ringlet::xray
