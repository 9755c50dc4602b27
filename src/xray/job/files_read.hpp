#pragma once

#include <string>
#include <vector>

#include "xray/job/parts.hpp"

// The files that a job reads, and which it therefore never writes or removes.

namespace ringlet::xray {

/// Frames, images, tables and settings, with every file that these link to.
std::vector<std::string> files_read(const Part& part);

/// The spline or detector file that a geometry names, with every file that it links to.
std::vector<std::string> files_read(const Geometry& geometry);

/// Throws FileError if one of `outputs` is among `inputs`, under whichever name.
void protect_inputs(const std::vector<std::string>& outputs,
                    const std::vector<std::string>& inputs);

}  // namespace ringlet::xray
