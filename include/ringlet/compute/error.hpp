#pragma once

#include <string>

#include "ringlet/core/error.hpp"

namespace ringlet::compute {

/// A device is absent, or its driver reported a failure.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// Memory that the device cannot give.
class AllocationError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A work-group, or an amount of local memory, that the device cannot run. Nothing was enqueued,
/// so the caller may try a smaller one.
class LaunchError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A program that does not compile. The message ends with the compiler's log.
class BuildError : public DeviceError {
 public:
  BuildError(const std::string& summary, const std::string& log)
      : DeviceError(summary + ":\n" + log), log_(log) {}

  const std::string& log() const { return log_; }

 private:
  std::string log_;
};

}  // namespace ringlet::compute
