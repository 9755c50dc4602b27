#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ringlet/compute/queue.hpp"

namespace ringlet::compute {

/// A check that throws Error if it fails.
struct SelfTest {
  const char* name;
  void (*run)(const Queue&);
};

struct SelfTestResult {
  std::string name;
  std::string failure;  ///< Empty if the check passed.
};

/// Moves data and runs a freshly compiled kernel on `device`, and checks every value. Then it runs
/// `more`. A failure of the driver is a result, not an exception.
std::vector<SelfTestResult> self_test(const Device& device, std::span<const SelfTest> more = {});

/// Throws DeviceError at the first difference.
void compare(const std::vector<std::uint32_t>& found, const std::vector<std::uint32_t>& expected);

/// Numbers that all differ, in no order.
std::vector<std::uint32_t> distinct_values(std::size_t count);

}  // namespace ringlet::compute
