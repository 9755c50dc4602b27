#pragma once

#include <optional>
#include <string>
#include <vector>

#include "xray/job/parts.hpp"
#include "xray/scan/nexus_writer.hpp"

namespace ringlet::xray {

/// The devices of a job. An empty queue stands for the native engine.
struct Engines {
  std::vector<std::optional<compute::Queue>> queues;
  std::string name;
};

/// For `passes` over the frames of `part`, less those of the run that is resumed. Only with poses
/// does it look at the part's setup.
Engines start_engines(const Part& part, std::size_t passes,
                      const std::optional<NexusStatus>& earlier, compute::Profiler* profiler);

}  // namespace ringlet::xray
