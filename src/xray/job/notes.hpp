#pragma once

#include "xray/job/engines.hpp"
#include "xray/job/job.hpp"

// What a job tells its user beside the result.

namespace ringlet::xray {

/// Each only once.
void add_notes(const std::vector<std::string>& notes, JobReport& report);

/// For the report of a run that has ended.
void note_circumstances(const JobOptions& options, const std::optional<NexusStatus>& earlier,
                        const Engines& engines, JobReport& report);

void note_slow_poses(const Part& part, const Engines& engines, JobReport& report);

}  // namespace ringlet::xray
