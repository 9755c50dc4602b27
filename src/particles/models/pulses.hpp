#pragma once

#include "particles/files/diagram.hpp"
#include "particles/run/start.hpp"

namespace ringlet::particles::detail {

/// The currents and pulses of the options. Each pair of them is a cell, with the pulses changing
/// fastest, and the spins are dealt to the cells in turn.
class Pulses {
 public:
  explicit Pulses(Start& start);

  std::size_t cells() const;

  /// Sets the attributes `current` and `pulse`, unless the spins have brought their own.
  void assign(const Start& start, const ParticleSet& spins) const;

  /// The share of each cell's spins for which `switched`, an expression, holds.
  Diagram diagram(const ParticleSet& spins, const std::string& switched,
                  Parameters parameters) const;

 private:
  std::vector<double> currents_;  // Each is empty if no option sets it.
  std::vector<double> lengths_;
};

/// A pulse that no run will see the end of, in seconds.
constexpr double steady = 1;

}  // namespace ringlet::particles::detail
