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
  std::string name;  ///< Ranks that take devices of one model in turn all name the first.
};

/// For the parts of all products, less the frames of the run that is resumed. Only with poses does
/// it look at their setups.
Engines start_engines(const std::vector<const Part*>& parts,
                      const std::optional<NexusStatus>& earlier, compute::Profiler* profiler);

/// Joins the different names among those of each rank's engines.
std::string name_of_ranks(const std::vector<std::string>& names);

}  // namespace ringlet::xray
