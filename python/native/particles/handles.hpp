#pragma once

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "../algo/handles.hpp"
#include "../convert.hpp"
#include "particles/set/set_state.hpp"

// What the parts of the bindings of ringlet.particles and ringlet.scenes share.

namespace ringlet::python {

using HeldSet = Held<particles::ParticleSet>;
using HeldParticleKernel = Held<particles::Kernel>;
using HeldNeighbours = Held<particles::Neighbours>;
using HeldSimulation = Held<particles::Simulation>;

particles::Parameters to_parameters(const nb::dict& values);

/// Makes this the only thread that uses the particles.
class Turn {
 public:
  explicit Turn(particles::detail::SetState& set) : lock_(set.mutex, std::defer_lock) {
    std::unique_lock waiting(set.turnstile, std::defer_lock);
    if (depth == 0) waiting.lock();
    lock_.lock();
    ++depth;
  }
  ~Turn() { --depth; }

 private:
  static inline thread_local int depth = 0;  // An action of each_step has its turn already.
  std::unique_lock<std::recursive_mutex> lock_;
};

/// Runs `work` without the GIL, in its turn.
template <class Work>
auto on_particles(const particles::ParticleSet& set, Work work) {
  return on_device([&] {
    const Turn turn(particles::detail::state_of(set));
    return work();
  });
}

/// The low and the high corner, and the periodic axes.
using BoxCode = std::tuple<particles::Vector, particles::Vector, std::array<bool, 3>>;

/// The steps, the time, `every`, the output, its attributes, `overwrite` and `resume`.
using RunCode =
    std::tuple<std::optional<std::size_t>, std::optional<double>, std::optional<std::size_t>,
               nb::bytes, std::vector<std::string>, bool, bool>;

inline particles::RunOptions to_run_options(const RunCode& code) {
  const auto& [steps, time, every, output, attributes, overwrite, resume] = code;
  return {steps, time, every, from_bytes(output), attributes, overwrite, resume};
}

/// A Session, a Player or a Trajectory, with the particles that it uses.
template <class T>
struct Running {
  template <class Work>
  auto use(Work work) const {
    return on_particles(*set, [&] { return work(**object); });
  }

  /// Runs the destructor now, and without the GIL.
  void drop() const {
    on_particles(*set, [&] { object->reset(); });
  }

  HeldSet set;
  HeldMutable<std::unique_ptr<T>> object;
};

template <class T, class... Arguments>
Running<T> start_running(const particles::ParticleSet& set, Arguments&&... arguments) {
  return {set, on_particles(set, [&] { return std::make_unique<T>(arguments...); })};
}

/// The methods that a Session and a Player have in common.
template <class T>
nb::class_<Running<T>> bind_run(nb::module_& module, const char* name) {
  return nb::class_<Running<T>>(module, name)
      .def("is_finished",
           [](const Running<T>& run) { return run.use([](T& it) { return it.is_finished(); }); })
      .def("advance", [](const Running<T>& run) { run.use([](T& it) { it.advance(); }); })
      .def("close", [](const Running<T>& run) { run.use([](T& it) { it.close(); }); })
      .def("drop", &Running<T>::drop);
}

}  // namespace ringlet::python
