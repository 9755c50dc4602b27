#include "compute/driver.hpp"

#include <fmt/core.h>

#include <array>

#include "ringlet/compute/error.hpp"

namespace ringlet::compute::detail {
namespace {

std::string status_name(cl_int status) {
#define RINGLET_STATUS(name) \
  case name:                 \
    return #name
  switch (status) {
    RINGLET_STATUS(CL_DEVICE_NOT_FOUND);
    RINGLET_STATUS(CL_DEVICE_NOT_AVAILABLE);
    RINGLET_STATUS(CL_COMPILER_NOT_AVAILABLE);
    RINGLET_STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    RINGLET_STATUS(CL_OUT_OF_RESOURCES);
    RINGLET_STATUS(CL_OUT_OF_HOST_MEMORY);
    RINGLET_STATUS(CL_PROFILING_INFO_NOT_AVAILABLE);
    RINGLET_STATUS(CL_MEM_COPY_OVERLAP);
    RINGLET_STATUS(CL_BUILD_PROGRAM_FAILURE);
    RINGLET_STATUS(CL_MAP_FAILURE);
    RINGLET_STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    RINGLET_STATUS(CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    RINGLET_STATUS(CL_INVALID_VALUE);
    RINGLET_STATUS(CL_INVALID_PLATFORM);
    RINGLET_STATUS(CL_INVALID_DEVICE);
    RINGLET_STATUS(CL_INVALID_CONTEXT);
    RINGLET_STATUS(CL_INVALID_QUEUE_PROPERTIES);
    RINGLET_STATUS(CL_INVALID_COMMAND_QUEUE);
    RINGLET_STATUS(CL_INVALID_MEM_OBJECT);
    RINGLET_STATUS(CL_INVALID_BINARY);
    RINGLET_STATUS(CL_INVALID_BUILD_OPTIONS);
    RINGLET_STATUS(CL_INVALID_PROGRAM);
    RINGLET_STATUS(CL_INVALID_PROGRAM_EXECUTABLE);
    RINGLET_STATUS(CL_INVALID_KERNEL_NAME);
    RINGLET_STATUS(CL_INVALID_KERNEL);
    RINGLET_STATUS(CL_INVALID_ARG_VALUE);
    RINGLET_STATUS(CL_INVALID_ARG_SIZE);
    RINGLET_STATUS(CL_INVALID_KERNEL_ARGS);
    RINGLET_STATUS(CL_INVALID_WORK_GROUP_SIZE);
    RINGLET_STATUS(CL_INVALID_WORK_ITEM_SIZE);
    RINGLET_STATUS(CL_INVALID_EVENT_WAIT_LIST);
    RINGLET_STATUS(CL_INVALID_EVENT);
    RINGLET_STATUS(CL_INVALID_OPERATION);
    RINGLET_STATUS(CL_INVALID_BUFFER_SIZE);
    RINGLET_STATUS(CL_INVALID_GLOBAL_WORK_SIZE);
    default:
      return fmt::format("OpenCL status {}", status);
  }
#undef RINGLET_STATUS
}

}  // namespace

void fail(cl_int status, std::string_view action) {
  const std::string message = fmt::format("cannot {}: {}", action, status_name(status));
  switch (status) {
    // Drivers may put an allocation off until the first command that uses it.
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      throw AllocationError(message + "; the device's memory is full, perhaps of other programs");
    case CL_INVALID_WORK_GROUP_SIZE:
    case CL_INVALID_WORK_ITEM_SIZE:
      throw LaunchError(message);
    default:
      throw DeviceError(message);
  }
}

std::string describe_bytes(std::size_t bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024; amount /= 1024) ++unit;
  return fmt::format("{:.1f} {} ({} bytes)", amount, units[unit], bytes);
}

}  // namespace ringlet::compute::detail
