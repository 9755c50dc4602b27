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
  static FrameWriter& writer(const Trajectory& trajectory) { return trajectory.writer(); }
  static Simulation simulation(std::shared_ptr<SimulationState> state) {
    return Simulation(std::move(state));
  }
};

}  // namespace ringlet::particles::detail
