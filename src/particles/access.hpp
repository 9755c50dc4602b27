#pragma once

#include "ringlet/particles/files.hpp"

namespace ringlet::particles::detail {

/// This layer's way behind its public handles.
struct Access {
  template <class Handle>
  static auto& state(const Handle& handle) {
    return *handle.state_;
  }
  static const std::shared_ptr<Cells>& cells(const Neighbours& search) { return search.cells_; }
  /// The frames of the H5MD file `earlier` come first.
  static Trajectory trajectory(const Simulation& simulation, const RunOptions& run,
                               const std::string& earlier) {
    return {simulation, run.output, {run.attributes, run.overwrite}, earlier};
  }
  /// Closes it unfinished. Gives the name under which its frames are kept, if there are any.
  static std::string abandon(Trajectory& trajectory) { return trajectory.abandon(); }
  static Simulation simulation(std::shared_ptr<SimulationState> state) {
    return Simulation(std::move(state));
  }
};

}  // namespace ringlet::particles::detail
