#pragma once

#include <string>

#include "particles/files/input.hpp"

namespace ringlet::particles::detail {

/// A table's times and values as positions. Of several columns the first holds the times, and the
/// second or the one named the values. A single column is counted from 0.
Input read_signal(const std::string& path, const std::string& column);

}  // namespace ringlet::particles::detail
