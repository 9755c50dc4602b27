#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace ringlet::particles::detail {

/// How a model makes sure that its numbers can still be trusted. It may leave out either function.
/// They change no particle, wait for the device, and throw AccuracyError.
struct Checks {
  std::function<void()> begin;   ///< Before the first step, and after the caller has edited values.
  std::function<void()> test;    ///< Every watched_steps, and at the end of a run.
  std::int64_t least_steps = 4;  ///< So many must lie before a test, to be worth its cost.
  bool needs_isolation =
      false;  ///< Whether they hold only without the caller's forces and actions.
};

/// Calls a model's checks seldom enough to cost little, however short the caller's runs are.
class CheckSchedule {
 public:
  void note_edit() { is_stale_ = true; }

  void before_step(const Checks& checks, std::int64_t step);
  void after_step(const Checks& checks, std::int64_t step);

 private:
  bool is_stale_ = true;
  std::optional<std::int64_t> begun_;
  std::int64_t last_ = 0;
};

}  // namespace ringlet::particles::detail
