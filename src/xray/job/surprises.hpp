#pragma once

#include <string>
#include <vector>

#include "xray/job/setup.hpp"

namespace ringlet::xray {

/// Notes on what is done as asked, but may not be what was meant. Reads the first frame only if
/// it is of floats that can be taken for markers, or if a dummy replaces its type's marker.
std::vector<std::string> find_surprises(const JobOptions& options, const Inputs& inputs,
                                        const Setup& setup);

}  // namespace ringlet::xray
