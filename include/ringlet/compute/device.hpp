#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "ringlet/compute/error.hpp"
#include "ringlet/compute/opencl.hpp"

namespace ringlet::compute {

enum class DeviceType { cpu, gpu, accelerator };

/// "cpu", "gpu" or "accelerator".
std::string_view to_string(DeviceType type);

/// The description of an OpenCL device. It holds no resources. Sizes are in bytes.
struct Device {
  cl_device_id handle = nullptr;
  std::size_t index = 0;  ///< Its row in list_devices(): the N of "opencl:N".
  DeviceType type = DeviceType::cpu;
  std::string name;
  std::string vendor;
  std::string platform;
  std::string driver_version;
  std::size_t global_memory = 0;
  std::size_t max_allocation = 0;
  std::size_t local_memory = 0;
  std::size_t max_work_group = 0;
  std::array<std::size_t, 3> max_work_items{};  ///< The limit of a work-group along each axis.
  std::size_t compute_units = 0;
  std::size_t clock_mhz = 0;
  bool fp64 = false;
  bool unified_memory = false;  ///< The device works in the host's memory.
  std::vector<std::string> extensions;

  bool has_extension(std::string_view extension) const;
};

/// Every usable device of every driver; empty when there is no driver.
std::vector<Device> list_devices();

/// The most capable device of a type. Like its overloads, throws DeviceError if there is none.
Device select_device(DeviceType type);

/// Row `index` of list_devices().
Device select_device(std::size_t index);

/// The device that "gpu", "cpu", "accelerator" or "opencl:N" names. "auto" prefers a GPU, then an
/// accelerator, then a CPU.
Device select_device(std::string_view choice = "auto");

/// One line for an empty list_devices(): where drivers were looked for, and what to install.
std::string missing_driver_advice();

}  // namespace ringlet::compute
