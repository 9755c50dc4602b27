#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "xray/job/engines.hpp"
#include "xray/job/merging_writer.hpp"
#include "xray/job/outputs.hpp"
#include "xray/job/summing_writer.hpp"

namespace ringlet::xray {

/// One result of a job, with all that lies between the frames and its files. Its functions are
/// called in the order in which they stand here.
struct Product {
  /// There are inputs for each geometry, which must outlive it.
  Product(const JobOptions& options, const std::deque<Inputs>& inputs);

  void read_setups();
  void build_plans();
  /// Makes the integrators, and writers that sum `group` frames to a row.
  void connect(const Engines& engines, std::size_t group);

  Parts parts;
  // Only the first rank has these three.
  std::optional<Outputs> outputs;
  std::optional<MergingWriter> merging;
  std::deque<SummingWriter> summing;
  // For each part:
  std::vector<Plan> plans;
  std::vector<std::vector<Integrator>> integrators;
  std::vector<PatternWriter*> writers;
};

}  // namespace ringlet::xray
