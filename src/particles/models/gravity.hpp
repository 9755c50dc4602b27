#pragma once

#include <memory>

#include "particles/models/all_pairs.hpp"
#include "particles/run/model.hpp"

namespace ringlet::particles::detail {

/// In single precision, adaptive steps keep here what the positions' digits cannot hold.
constexpr const char* position_rest = "position_rest";

/// The pull between all bodies, and two ways to step under it.
class Gravity {
 public:
  /// `size` and `mass` are roughly those of the whole system.
  Gravity(const ParticleSet& bodies, double constant, double softening, double size, double mass,
          bool adapts);

  /// As drift, kick, drift.
  std::function<void()> leapfrog_step() const;

  /// With four sums of the pull.
  std::function<void()> fourth_order_step() const;

  /// The inverse of the shortest time in which the pull on any body changes.
  std::function<double()> fastest_rate() const;

  std::function<Observables()> observer() const;

 private:
  Kernel kernel(const char* name, const Parameters& more = {}) const;

  ParticleSet bodies_;
  double constant_;
  double length_scale_;
  double mass_scale_;
  std::shared_ptr<AllPairs> pairs_;
};

}  // namespace ringlet::particles::detail
