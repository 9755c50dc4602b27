#include "xray/job/parts.hpp"

#include <fmt/core.h>

#include "ringlet/core/error.hpp"
#include "ringlet/xray/combine.hpp"
#include "xray/plan/splitter.hpp"

namespace ringlet::xray {
namespace {

using Names = std::vector<std::string>;

Names share_of(std::string_view flag, const Names& names, std::size_t part, std::size_t parts) {
  if (names.size() <= 1) return names;
  if (names.size() == parts) return {names[part]};
  throw ArgumentError(
      fmt::format("{} has {} names for {} geometries; give one for all, or one for each in their "
                  "order",
                  flag, names.size(), parts));
}

PlanOptions bins_of_geometries(const Parts& parts) {
  std::vector<Geometry> geometries;
  for (const Part& part : parts) geometries.push_back(part.setup.geometry);
  return shared_bins(geometries, parts.front().setup.plan);
}

PlanOptions bins_of_poses(const Parts& parts) {
  std::optional<PlanOptions> all;
  const auto join = [](std::optional<Range>& range, const std::optional<Range>& other) {
    if (range && other) widen(*range, *other);
  };
  for (const auto& [options, inputs, setup] : parts) {
    const std::vector<Pose> poses = selected_poses(inputs, setup);
    const PlanOptions own = shared_bins(setup.geometry, poses, setup.plan, setup.mask);
    if (!all) all = own;
    join(all->range, own.range);
    if (all->rows && own.rows) join(all->rows->range, own.rows->range);
  }
  return all.value();
}

}  // namespace

std::vector<JobOptions> products_of(const JobOptions& job) {
  if (job.output_1d.empty()) return {job};
  if (!is_cake(job.plan)) {
    throw ArgumentError("--output-1d goes beside a cake or a map; a pattern alone needs only -o");
  }
  JobOptions cake = job;
  cake.output_1d.clear();
  JobOptions pattern = cake;
  cake.plan.covariance = cake.cansas = false;
  pattern.output = job.output_1d;
  pattern.plot.clear();
  pattern.collect = nullptr;
  pattern.names_azimuth_cut = false;
  // It takes the same pixels as the cake.
  if (std::optional<Rows>& rows = pattern.plan.rows; rows && rows->range) {
    rows->bins = 0;
  } else {
    rows.reset();
  }
  const bool cake_is_nexus = output_kind(cake.output) == OutputKind::nexus;
  if (cake_is_nexus != (output_kind(pattern.output) == OutputKind::nexus)) {
    JobOptions& other = cake_is_nexus ? pattern : cake;
    other.nexus_beside = cake_is_nexus ? cake.output : pattern.output;
    other.save_sums = false;
  }
  return {cake, pattern};
}

std::vector<JobOptions> parts_of(const JobOptions& job) {
  const std::size_t count = job.further_ponis.size() + 1;
  share_of("--poses", job.pose_files, 0, count);
  if (count == 1) return {job};
  if (job.inputs.size() != count) {
    throw ArgumentError(
        fmt::format("{} geometries need {} inputs, not {}; give a file or a folder for each --poni",
                    count, count, job.inputs.size()));
  }
  if (!std::holds_alternative<Mean>(job.average)) {
    throw ArgumentError(
        "robust averages of single detectors do not add up to that of all; give one --poni");
  }
  std::vector<JobOptions> parts(count, job);
  for (std::size_t k = 0; k < count; ++k) {
    JobOptions& part = parts[k];
    part.further_ponis.clear();
    if (k > 0) {
      part.poni = job.further_ponis[k - 1];
      part.geometry.reset();
    }
    part.inputs = {job.inputs[k]};
    part.masks = share_of("--mask", job.masks, k, count);
    part.pose_files = share_of("--poses", job.pose_files, k, count);
    part.darks = share_of("--dark", job.darks, k, count);
    part.flats = share_of("--flat", job.flats, k, count);
  }
  return parts;
}

void share_bins(Parts& parts) {
  const bool moves = parts.front().options.has_poses();
  if (parts.size() == 1 && !moves) return;
  const PlanOptions shared = moves ? bins_of_poses(parts) : bins_of_geometries(parts);
  for (Part& part : parts) part.setup.plan = shared;
}

}  // namespace ringlet::xray
