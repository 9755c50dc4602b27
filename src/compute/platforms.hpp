#pragma once

#include <vector>

#include "compute/driver.hpp"

namespace ringlet::compute::detail {

/// The handles that clGetPlatformIDs or clGetDeviceIDs lists. A driver without its hardware
/// answers with an error, which must not hide the other drivers.
template <class Handle, class Function, class... Arguments>
std::vector<Handle> list_handles(Function function, Arguments... arguments) {
  cl_uint count = 0;
  if (function(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Handle> handles(count);
  if (function(arguments..., count, handles.data(), nullptr) != CL_SUCCESS) return {};
  return handles;
}

/// Those that the loader lists, after any others of the drivers in OCL_ICD_FILENAMES, which older
/// versions of ocl-icd do not read. Not thread-safe.
std::vector<cl_platform_id> list_platforms();

/// clCreateContext for one device of any of those platforms.
Owned<cl_context> create_context(std::string_view action, const cl_context_properties* properties,
                                 cl_device_id device);

}  // namespace ringlet::compute::detail
