#pragma once

#include <optional>

#include "ringlet/compute/kernel.hpp"
#include "ringlet/particles/set.hpp"

namespace ringlet::particles::detail {

/// Sums the pull of all bodies on each, with G = 1. The order of the sums depends on the device and
/// the count alone.
class AllPairs {
 public:
  enum Quantity { acceleration, potential, rates };

  /// `has_seconds` is needed for the rates. In single precision, it also makes a position the sum
  /// of two numbers, so that close pairs keep their digits.
  AllPairs(const ParticleSet& particles, double softening, bool has_seconds);

  bool has_rests() const { return has_rests_; }

  /// For the caller to fill with x, y, z and mass.
  const algo::AnyArray& bodies() const { return bodies_; }

  /// Likewise with the positions' rests, or for the rates with the velocities.
  const algo::AnyArray& seconds() const { return seconds_; }

  /// [slice][body]. The potential is in x, without its minus sign. Of the squared rates, x has the
  /// sum of m / r^3, and y the greatest (v / r)^2 towards any mass.
  const algo::AnyArray& sums() const { return sums_; }

  /// Enqueues the sums, and gives the number of slices that the caller has to add up.
  std::int64_t sum(Quantity quantity);

  /// What sum() gave last.
  std::int64_t slices() const { return slices_; }

 private:
  struct Tuning {
    std::size_t group;
    std::size_t lanes;
    std::size_t tile;
    std::size_t unroll;
    std::size_t groups;  ///< So many fill the device evenly.
  };

  static Tuning tuning_for(const ParticleSet& particles);
  compute::Kernel compile(Quantity quantity) const;

  ParticleSet particles_;
  double softening_;
  bool has_rests_;
  Tuning tuning_;
  algo::AnyArray bodies_;
  algo::AnyArray seconds_;
  algo::AnyArray sums_;
  std::int64_t slices_ = 0;
  std::array<std::optional<compute::Kernel>, 3> kernels_;
};

}  // namespace ringlet::particles::detail
