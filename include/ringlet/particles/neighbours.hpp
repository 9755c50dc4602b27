#pragma once

#include <memory>

#include "ringlet/particles/set.hpp"

namespace ringlet::particles {

namespace detail {
class Cells;
}

/// Finds all particles that are nearer to each other than a radius, however many there are. A
/// Kernel made from it can loop over them. Particles beyond a wall are found too, but more slowly.
/// Copies share the search.
class Neighbours {
 public:
  /// A periodic axis must be at least twice as long as the radius.
  Neighbours(const ParticleSet& particles, const Box& box, double radius);

  /// Wraps the positions around periodic axes, and sorts the particles by their cell. Call it after
  /// they have moved. It does not wait for the device.
  void update() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::Cells> cells_;
};

}  // namespace ringlet::particles
