#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/host_array.hpp"

namespace ringlet::xray {

/// SplitMix64: each number is a hash of a counter, so a stream costs nothing to start.
class RandomStream {
 public:
  RandomStream(std::uint64_t seed, std::uint64_t stream) : counter_(mix(mix(seed) + stream)) {}

  std::uint64_t next() { return mix(counter_ += 0x9e3779b97f4a7c15); }

  /// In (0, 1).
  double uniform() { return (static_cast<double>(next() >> 12U) + 0.5) * 0x1p-52; }

 private:
  static std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31U);
  }

  std::uint64_t counter_;
};

/// Draws Poisson counts again and again around a fixed mean per pixel.
///
/// A mean up to 160 costs one random number, one table look-up and no branch. It chooses at random
/// between the two nearest tabulated means, which keeps the mean and adds at most 0.025% to the
/// variance. Larger means are drawn by rejection.
class PoissonField {
 public:
  /// Throws ArgumentError unless every mean lies between 0 and 1e12.
  explicit PoissonField(std::span<const double> means);

  /// Fills `counts`, which has an element for each mean. T is uint8_t, uint16_t or uint32_t, and
  /// counts stop one below its top value. Any number of threads may draw at once.
  template <class T>
  void draw(RandomStream& random, std::span<T> counts) const;

 private:
  struct BrightPixel {
    std::size_t index;
    double mean;
  };

  HostArray<std::uint32_t> levels_;  // each pixel's place among the tables, in fixed point
  std::vector<std::uint32_t> tables_;
  std::vector<BrightPixel> bright_;
};

}  // namespace ringlet::xray
