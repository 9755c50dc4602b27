#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ringlet/compute/queue.hpp"

// Some of PoCL's built-in functions of vectors are wrong in some lanes.

namespace ringlet::compute::detail {

/// The text that must go before `code` for them to be right; mostly none.
std::string_view vector_math_stand_ins(const Device& device, std::string_view code);

/// Throws DeviceError unless a program gets the right values.
void check_vector_math(const Queue& queue);

/// What the driver's own functions get wrong, a line for each.
std::vector<std::string> vector_math_faults(const Queue& queue);

}  // namespace ringlet::compute::detail
