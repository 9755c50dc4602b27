#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "ringlet/particles/neighbours.hpp"

namespace ringlet::particles {

namespace detail {
struct KernelState;
}

/// OpenCL C that runs for each particle `i` of `n`. It sees:
///  - each attribute that it uses as `name[...]`, and the types `real` and `real4`;
///  - `next_name[i]`, the attribute's other array, which the call then swaps in;
///  - the struct `p` of its parameters, with `dt`, `time`, `step` and `seed` of the simulation;
///  - the functions of ringlet/algo/random.hpp.
struct KernelCode {
  std::string body;       ///< "velocity[i] += p.dt * p.gravity;"
  Parameters parameters;  ///< Their names, types and first values.
  std::string preamble;
  std::string name = "unnamed";  ///< For errors and the profiler.
};

/// Copies share the kernel and its parameters.
class Kernel {
 public:
  /// Throws BuildError.
  Kernel(const ParticleSet& particles, const KernelCode& code);

  /// The body may also hold `for_neighbours(other) { ... }`, which sees `other.index`,
  /// `other.offset` (from it to `i`, the shortest way) and `other.distance_squared`.
  Kernel(const Neighbours& neighbours, const KernelCode& code);

  /// Changes parameters for all later calls.
  void set(const Parameters& changes) const;

  /// Enqueues the kernel, with parameters changed for this call.
  void operator()(const Parameters& changes = {}) const { run_from(0, changes); }

  /// The same for the particles from a place on, such as those just emitted. `i` counts from there.
  void run_from(std::size_t first, const Parameters& changes = {}) const;

  /// All that the compiler saw.
  const std::string& source() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace ringlet::particles
