#pragma once

#include <string>
#include <vector>

namespace ringlet::io {

/// As expand_inputs(inputs), but no folder yields a file of `left_out`, under whatever name.
std::vector<std::string> expand_inputs(const std::vector<std::string>& inputs,
                                       const std::vector<std::string>& left_out);

/// Sorts names that differ only in their numbers, as a shell puts "10" before "2".
std::vector<std::string> in_natural_order(std::vector<std::string> names);

/// Replaces each folder by its frame files and pictures, and keeps the inputs' order.
std::vector<std::string> expand_images(const std::vector<std::string>& inputs);

}  // namespace ringlet::io
