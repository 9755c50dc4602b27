#pragma once

#include <cstdint>
#include <optional>

#include "particles/run/simulation_state.hpp"

namespace ringlet::particles::detail {

/// One run and its output, in short stretches, between which the caller can draw or stop.
class Session {
 public:
  /// Writes the first frame, or goes to where the run that it resumes has stopped. Without
  /// steps or a time, a run that `is_watched` has no end.
  Session(const Simulation& simulation, const RunOptions& options, bool is_watched = false);

  bool is_finished() const;

  /// From 0 to 1.
  double progress() const;
  std::size_t steps_done() const { return done_; }

  /// Runs for a moment, at most to the next frame.
  void advance(std::size_t most_steps = std::numeric_limits<std::size_t>::max());

  /// Ends the output with the present step.
  void close();

 private:
  void open_output();
  void check_if_finished();
  double intervals_until(double time) const;
  Limits to_next_frame() const;
  std::size_t run(const Limits& limits);

  Simulation simulation_;
  RunOptions options_;
  double start_time_;
  double end_time_ = never;
  std::optional<Trajectory> trajectory_;
  std::size_t done_ = 0;
  std::size_t stretch_ = 1;
};

}  // namespace ringlet::particles::detail
