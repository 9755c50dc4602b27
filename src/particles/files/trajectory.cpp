#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "core/text.hpp"
#include "particles/files/frame_writer.hpp"
#include "particles/set/set_state.hpp"

namespace ringlet::particles {

Trajectory::Trajectory(const Simulation& simulation, const std::string& path,
                       const TrajectoryOptions& options)
    : simulation_(simulation) {
  detail::WriterOptions wanted{simulation, path, {"id", "position"}, options.overwrite};
  const ParticleSet& particles = simulation.particles();
  for (const std::string& name :
       options.attributes.empty() ? particles.names() : options.attributes) {
    detail::state_of(particles).at(name);
    if (std::ranges::count(wanted.attributes, name) == 0) wanted.attributes.push_back(name);
  }
  const std::string extension = lower_case(std::filesystem::path(path).extension().string());
  if (extension == ".h5" || extension == ".h5md" || extension == ".hdf5") {
    writer_ = detail::h5md_writer(wanted);
  } else if (extension == ".pvd") {
    writer_ = detail::vtk_series_writer(wanted);
  } else if (extension == ".vtp") {
    writer_ = detail::vtk_last_frame_writer(wanted);
  } else if (extension == ".ply") {
    writer_ = detail::ply_writer(wanted);
  } else {
    throw ArgumentError(fmt::format(
        "{}: particles are written to .h5 or .h5md, to .pvd for a VTK series, to .vtp or to .ply",
        path));
  }
}

Trajectory::Trajectory(Trajectory&&) noexcept = default;
Trajectory& Trajectory::operator=(Trajectory&&) noexcept = default;
Trajectory::~Trajectory() = default;

detail::FrameWriter& Trajectory::writer() const {
  if (!writer_) throw ArgumentError("the trajectory is closed");
  return *writer_;
}

void Trajectory::append() {
  detail::FrameWriter& open = writer();
  if (last_step_ == simulation_.step()) return;
  try {
    open.append();
  } catch (...) {
    writer_.reset();  // Half a frame must never be published.
    throw;
  }
  last_step_ = simulation_.step();
}

void Trajectory::close() {
  append();
  std::exchange(writer_, nullptr)->close();
}

}  // namespace ringlet::particles
