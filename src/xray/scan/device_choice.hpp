#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "ringlet/compute/device.hpp"
#include "ringlet/core/frames.hpp"

namespace ringlet::xray {

/// How a GPU would integrate frames with poses of their own, from the least to the most trouble.
/// Poses that last long cost no more than none.
enum class Motion { negligible, without_plans, with_plans };

struct Workload {
  Shape shape;
  DType dtype = DType::uint16;
  std::size_t frames = 0;
  bool stored_chunks = false;  ///< the frames are bitshuffle-LZ4 chunks, which a GPU can decode
  bool needs_double = false;
  Motion motion = Motion::negligible;
};

/// The devices for "auto", "cpu", "gpu", "opencl:N", or several of the last three joined by
/// commas. An empty entry is the native engine. "auto" takes what it expects to finish first, and
/// loads no driver for work that the processor finishes before a GPU has started.
/// Throws ArgumentError for other words, and DeviceError for a device that is absent.
std::vector<std::optional<compute::Device>> choose_devices(std::string_view choice,
                                                           const Workload& workload);

}  // namespace ringlet::xray
