#pragma once

#include <span>
#include <string_view>

#include "ringlet/compute/device.hpp"

namespace ringlet::compute {

/// select_device() on a given list.
Device select_among(std::span<const Device> devices, std::string_view choice);

}  // namespace ringlet::compute
