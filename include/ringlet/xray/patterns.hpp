#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace ringlet::xray {

struct PatternData;

/// The result of integrating a batch: one pattern per frame. Immutable; copies share the sums.
///
/// With c a pixel's weight in a bin, s its value less the dark and n the product of its
/// corrections, the sums run over the pixels that hold a measurement in that frame.
/// A frame number past the end throws ArgumentError.
class Patterns {
 public:
  std::size_t frame_count() const;
  /// The length of each array of a frame. Those of a cake are [row][bin].
  std::size_t bin_count() const;
  /// False if the error model is none. Then the variance and what derives from it are empty.
  bool has_errors() const;

  std::span<const double> centres() const;
  std::span<const double> edges() const;
  /// Empty unless the plan has rows.
  std::span<const double> row_centres() const;
  std::span<const double> row_edges() const;

  std::span<const double> signal(std::size_t frame = 0) const;                 ///< Σ c s
  std::span<const double> variance(std::size_t frame = 0) const;               ///< Σ c² var(s)
  std::span<const double> normalization(std::size_t frame = 0) const;          ///< Σ c n
  std::span<const double> normalization_squared(std::size_t frame = 0) const;  ///< Σ (c n)²
  std::span<const double> count(std::size_t frame = 0) const;                  ///< Σ c

  /// How many pixels with a weight were left out for standing at the top value of their type.
  std::size_t overloads(std::size_t frame = 0) const;

  /// signal / normalization. Here and below, an empty bin is NaN.
  std::vector<double> intensity(std::size_t frame = 0) const;
  /// The uncertainty of the intensity: √variance / normalization. With ErrorModel::poisson and
  /// hybrid it is at least that of one count in the bin.
  std::vector<double> sigma(std::size_t frame = 0) const;
  /// The spread of single pixels: √(variance / normalization_squared).
  std::vector<double> standard_deviation(std::size_t frame = 0) const;

  /// How many bins apart those lie at most that share a pixel; 0 without PlanOptions::covariance.
  std::size_t covariance_lags() const;
  /// Between the intensities of each bin k and of bin (k + lag) % bin_count(), for a lag from 1 to
  /// covariance_lags().
  std::vector<double> covariance(std::size_t lag, std::size_t frame = 0) const;

 private:
  friend struct PatternData;
  explicit Patterns(std::shared_ptr<const PatternData> data) : data_(std::move(data)) {}

  std::shared_ptr<const PatternData> data_;
};

}  // namespace ringlet::xray
