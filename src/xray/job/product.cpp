#include "xray/job/product.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ringlet/core/error.hpp"

namespace ringlet::xray {
namespace {

Parts pair_up(const JobOptions& options, const std::deque<Inputs>& inputs) {
  Parts parts;
  for (JobOptions& part : parts_of(options))
    parts.push_back({std::move(part), inputs[parts.size()]});
  return parts;
}

// An engine's solid angles are relative to each frame's own distance. These weights make them
// relative to that at the distance `first`. There are none if that changes nothing.
SummingWriter::Weights solid_angle_weights(const Part& part, double first) {
  const auto is_elsewhere = [&](const Pose& pose) { return pose.distance != first; };
  if (!part.options.solid_angle || std::ranges::none_of(part.setup.poses, is_elsewhere)) return {};
  return [&part, first](std::size_t position) {
    const double ratio = first / part.setup.poses[part.inputs.selection()[position]].distance;
    return ratio * ratio;
  };
}

}  // namespace

Product::Product(const JobOptions& options, const std::deque<Inputs>& inputs)
    : parts(pair_up(options, inputs)) {
  if (options.ranks.rank() == 0) merging.emplace(outputs.emplace(parts), parts.size());
}

void Product::read_setups() {
  for (Part& part : parts) part.setup = read_setup(part.options, part.inputs);
  share_bins(parts);
}

void Product::build_plans() {
  for (const Part& part : parts) {
    try {
      plans.push_back(build_plan(part.options, part.inputs, part.setup));
    } catch (const ArgumentError& error) {
      if (parts.size() == 1) throw;
      throw ArgumentError(fmt::format("{}: {}", part.options.poni, error.what()));
    }
  }
}

void Product::connect(const Engines& engines, std::size_t group) {
  const bool merges = parts.size() > 1;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const Part& part = parts[k];
    integrators.emplace_back();
    for (const std::optional<compute::Queue>& queue : engines.queues) {
      integrators.back().push_back(make_integrator(part.options, part.setup, plans[k], queue));
    }
    if (!outputs || !merging) {
      writers.push_back(nullptr);
      continue;
    }
    double factor = part.options.normalization;
    if (merges && part.options.solid_angle) factor *= pixel_solid_angle(part.setup.geometry);
    PatternWriter& next = merges ? static_cast<PatternWriter&>(*merging) : *outputs;
    // A single frame stays what a PONI file of its own would give.
    SummingWriter::Weights weights;
    if (merges) {
      weights = solid_angle_weights(part, part.setup.geometry.distance);
    } else if (group > 1 && !part.setup.poses.empty()) {
      // The scale must not depend on which frames are selected.
      weights = solid_angle_weights(part, part.setup.poses.front().distance);
    }
    const bool changes_rows = group > 1 || factor != 1 || weights;
    writers.push_back(changes_rows ? &summing.emplace_back(next, plans[k], group, factor, weights)
                                   : &next);
  }
}

}  // namespace ringlet::xray
