#pragma once

#include <span>
#include <string_view>

#include "ringlet/compute/device.hpp"

namespace ringlet::compute {

/// select_device() on a given list.
Device select_among(std::span<const Device> devices, std::string_view choice);

/// Deals the devices of the same model as `chosen` out to the ranks on one machine.
Device device_of_rank(std::span<const Device> devices, const Device& chosen,
                      std::size_t local_rank);

/// Whether the choice is "opencl:N", which names the same device for every rank.
bool names_a_row(std::string_view choice);

}  // namespace ringlet::compute
