#pragma once

#include <string>
#include <vector>

#include "ringlet/compute/device.hpp"

namespace ringlet::compute {

struct SelfTestResult {
  std::string name;     ///< "transfers" or "kernel".
  std::string failure;  ///< Empty if the check passed.
};

/// Moves data and runs a freshly compiled kernel on `device`, and checks every value. A failure of
/// the driver is a result, not an exception.
std::vector<SelfTestResult> self_test(const Device& device);

}  // namespace ringlet::compute
