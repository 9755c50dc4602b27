#pragma once

#include <string>

#include "particles/files/input.hpp"

namespace ringlet::particles::detail {

/// The last frame of `group`, by default the file's one group of particles. With no group, a file
/// that `model` has written gives a restart.
Input read_h5md(const std::string& path, const std::string& group, const std::string& model);

}  // namespace ringlet::particles::detail
