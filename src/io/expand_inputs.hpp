#pragma once

#include <string>
#include <vector>

#include "io/natural_order.hpp"

namespace ringlet::io {

/// As expand_inputs(inputs), but no folder or pattern yields a file of `left_out`, under any name.
std::vector<std::string> expand_inputs(const std::vector<std::string>& inputs,
                                       const std::vector<std::string>& left_out);

/// Whether `input` is a folder or a pattern.
bool stands_for_files(const std::string& input);

/// For names from a command line. If they are in a shell's order, they may be all that `*` found,
/// and are sifted and sorted as a folder's files are. Other lists come back as they are.
/// A file of `left_out` stays only if it is numbered like the frames.
std::vector<std::string> from_shell(const std::vector<std::string>& names,
                                    const std::vector<std::string>& left_out = {});

/// Replaces each folder by its frame files and pictures, and keeps the inputs' order.
std::vector<std::string> expand_images(const std::vector<std::string>& inputs);

}  // namespace ringlet::io
