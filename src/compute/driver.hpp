#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "ringlet/compute/opencl.hpp"

namespace ringlet::compute::detail {

/// Throws the error that fits an OpenCL status: "cannot <action>: CL_OUT_OF_RESOURCES".
[[noreturn]] void fail(cl_int status, std::string_view action);

inline void check(cl_int status, std::string_view action) {
  if (status != CL_SUCCESS) fail(status, action);
}

/// "512 bytes", or "1.5 GiB (1610612736 bytes)".
std::string describe_bytes(std::size_t bytes);

struct Release {
  void operator()(cl_context handle) const { clReleaseContext(handle); }
  void operator()(cl_command_queue handle) const { clReleaseCommandQueue(handle); }
  void operator()(cl_mem handle) const { clReleaseMemObject(handle); }
  void operator()(cl_program handle) const { clReleaseProgram(handle); }
  void operator()(cl_kernel handle) const { clReleaseKernel(handle); }
};

/// One reference to an OpenCL object.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls one of the clCreate functions, whose last parameter receives the status.
template <class Function, class... Arguments>
auto create(std::string_view action, Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  const auto handle = function(arguments..., &status);
  check(status, action);
  return Owned<std::remove_const_t<decltype(handle)>>(handle);
}

/// Calls one of the clGet...Info functions: `query<cl_uint>(clGetDeviceInfo, device, CL_...)`.
template <class T, class Function, class... Arguments>
T query(Function function, Arguments... arguments) {
  constexpr std::string_view action = "query the OpenCL driver";
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    std::size_t size = 0;
    check(function(arguments..., 0, nullptr, &size), action);
    value.resize(size);
    if (size > 0) check(function(arguments..., size, value.data(), nullptr), action);
    if (const auto end = value.find('\0'); end != std::string::npos) value.resize(end);
  } else {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): OpenCL handles are pointers.
    check(function(arguments..., sizeof(T), &value, nullptr), action);
  }
  return value;
}

}  // namespace ringlet::compute::detail
