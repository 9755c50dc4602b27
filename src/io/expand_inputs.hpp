#pragma once

#include <string>
#include <vector>

namespace ringlet::io {

/// As expand_inputs(inputs), but no folder yields a file of `left_out`, under whatever name.
std::vector<std::string> expand_inputs(const std::vector<std::string>& inputs,
                                       const std::vector<std::string>& left_out);

/// As expand_inputs(inputs), but a folder yields its PNG and JPEG files too.
std::vector<std::string> expand_images(const std::vector<std::string>& inputs);

}  // namespace ringlet::io
