#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "support/devices.hpp"
#include "support/errors.hpp"

namespace ringlet::testing {

/// Kernels follow a device's description, so each device also runs those of the other kind.
inline std::vector<compute::Device> devices_of_both_kinds() {
  std::vector<compute::Device> all;
  for (compute::Device device : compute::list_devices()) {
    for (const auto type : {compute::DeviceType::cpu, compute::DeviceType::gpu}) {
      device.type = type;
      all.push_back(device);
    }
  }
  return all;
}

class QueueTest : public ::testing::TestWithParam<compute::Device> {
 protected:
  compute::Queue queue{GetParam()};
};

}  // namespace ringlet::testing

#define AS_BOTH_KINDS(suite)                                                                 \
  INSTANTIATE_TEST_SUITE_P(, suite,                                                          \
                           ::testing::ValuesIn(::ringlet::testing::devices_of_both_kinds()), \
                           [](const auto& row) {                                             \
                             return "opencl" + std::to_string(row.param.index) + "_as_" +    \
                                    std::string(to_string(row.param.type));                  \
                           })
