#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>
#include <ostream>
#include <string>

#include "ringlet/compute/queue.hpp"
#include "support/files.hpp"

namespace ringlet::compute {
inline void PrintTo(const Device& device, std::ostream* out) {
  *out << to_string(device.type);
}
}  // namespace ringlet::compute

namespace ringlet::testing {

/// Sets an environment variable, or unsets it, for the lifetime of this object.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::optional<std::string>& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    set(value);
  }
  ~ScopedVariable() { set(old_); }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  void set(const std::optional<std::string>& value) const {
    value ? setenv(name_, value->c_str(), 1) : unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> old_;
};

/// A test that has a queue on one device, and a program cache that starts empty.
class DeviceTest : public ::testing::TestWithParam<compute::Device> {
 protected:
  ScratchFolder cache;
  ScopedVariable cache_variable{"RINGLET_CACHE_DIR", cache.path()};
  compute::Device device = GetParam();
  compute::Context context{device};
  compute::Queue queue{context};
};

}  // namespace ringlet::testing

/// Runs the TEST_P cases of a DeviceTest once on each device. With no device, the suite fails.
#define ON_EVERY_DEVICE(suite)                                                               \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::ValuesIn(::ringlet::compute::list_devices()), \
                           [](const auto& row) { return "opencl" + std::to_string(row.index); })
