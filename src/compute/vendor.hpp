#pragma once

#include <string>
#include <string_view>

#include "ringlet/compute/device.hpp"

// What is particular to one maker's driver.

namespace ringlet::compute::detail {

bool is_pocl(const Device& device);

/// Whether kernels may hold inline PTX for Volta or later, with warps of 32.
bool takes_ptx(const Device& device);

/// NVIDIA's compiler ignores #line. This turns its "<kernel>:N" into the label and line that the
/// `#line 1` and `#line 1 "label"` marks of `source` give.
std::string with_marked_lines(std::string log, std::string_view source);

}  // namespace ringlet::compute::detail
