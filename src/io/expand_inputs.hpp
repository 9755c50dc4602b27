#pragma once

#include <string>
#include <vector>

namespace ringlet::io {

/// As expand_inputs(inputs), but no folder yields a file of `left_out`, under whatever name.
std::vector<std::string> expand_inputs(const std::vector<std::string>& inputs,
                                       const std::vector<std::string>& left_out);

}  // namespace ringlet::io
