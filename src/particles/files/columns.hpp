#pragma once

#include <string>

#include "particles/files/input.hpp"

namespace ringlet::particles::detail {

/// Particles from the columns of a text or NumPy file.
Input read_columns(const std::string& path);

}  // namespace ringlet::particles::detail
