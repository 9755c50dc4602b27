#include "particles/run/checks.hpp"

#include <algorithm>

namespace ringlet::particles::detail {
namespace {

constexpr std::int64_t usual_gap = 64;

}  // namespace

void CheckSchedule::before_step(const Checks& checks, std::int64_t step) {
  const bool is_new = !begun_ || step < last_;
  if (!is_new && !(checks.begin && is_stale_ && step - last_ >= usual_gap)) return;
  if (checks.begin) checks.begin();
  is_stale_ = false;
  begun_ = last_ = step;
}

void CheckSchedule::after_step(const Checks& checks, std::int64_t step) {
  if (!checks.test || !begun_ || (checks.begin && is_stale_)) return;
  if (step - last_ < std::max(checks.least_steps, std::min(last_ - *begun_, usual_gap))) return;
  checks.test();
  last_ = step;
}

}  // namespace ringlet::particles::detail
