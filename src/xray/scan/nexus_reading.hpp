#pragma once

#include <optional>
#include <string>

#include "io/hdf5/partial_file.hpp"
#include "ringlet/core/error.hpp"
#include "xray/scan/nexus_writer.hpp"

namespace ringlet::xray::nexus {

/// inspect_nexus for a caller that has seen to the lock.
std::optional<NexusStatus> earlier_run(const io::PartialPaths& paths, IfExists if_exists);

/// The refusal to resume.
FileError other_run(const std::string& path, const std::string& differences);

}  // namespace ringlet::xray::nexus
