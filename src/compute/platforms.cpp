#include "compute/platforms.hpp"

#include <CL/cl_icd.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <string>

namespace ringlet::compute::detail {
namespace {

constexpr const char* filenames_variable = "OCL_ICD_FILENAMES";

std::string driver_filenames() {
  const char* value = std::getenv(filenames_variable);
  return value == nullptr ? "" : value;
}

// As cl_khr_icd has a loader do it. A driver stays loaded, since it may have started threads.
std::vector<cl_platform_id> platforms_of(const std::string& filename) {
  void* driver = filename.empty() ? nullptr : dlopen(filename.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (driver == nullptr) return {};
  const auto address_of =
      reinterpret_cast<void* (*)(const char*)>(dlsym(driver, "clGetExtensionFunctionAddress"));
  if (address_of == nullptr) return {};
  const auto list =
      reinterpret_cast<decltype(&clGetPlatformIDs)>(address_of("clIcdGetPlatformIDsKHR"));
  return list == nullptr ? std::vector<cl_platform_id>() : list_handles<cl_platform_id>(list);
}

bool is_among(cl_platform_id platform, const std::vector<cl_platform_id>& platforms) {
  return std::ranges::find(platforms, platform) != platforms.end();
}

}  // namespace

std::vector<cl_platform_id> list_platforms() {
  const std::string filenames = driver_filenames();
  const std::vector<cl_platform_id> listed = list_handles<cl_platform_id>(clGetPlatformIDs);
  std::vector<cl_platform_id> platforms;
  std::istringstream names(filenames);
  for (std::string name; std::getline(names, name, ':');) {
    for (cl_platform_id platform : platforms_of(name)) {
      if (!is_among(platform, listed) && !is_among(platform, platforms)) {
        platforms.push_back(platform);
      }
    }
  }
  platforms.insert(platforms.end(), listed.begin(), listed.end());
  // CUDA's loader cuts the list at its first colon, in the environment itself. Child processes
  // would then lose all drivers but one.
  if (driver_filenames() != filenames) ::setenv(filenames_variable, filenames.c_str(), 1);
  return platforms;
}

Owned<cl_context> create_context(std::string_view action, const cl_context_properties* properties,
                                 cl_device_id device) {
  const auto platform = query<cl_platform_id>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  auto* function = &clCreateContext;
  // In this call alone, ocl-icd refuses a platform that it has not loaded. All others it passes on
  // through the table of functions with which a driver's objects start.
  if (!is_among(platform, list_handles<cl_platform_id>(clGetPlatformIDs))) {
    function = (*reinterpret_cast<const cl_icd_dispatch* const*>(platform))->clCreateContext;
  }
  return create(action, function, properties, 1U, &device, nullptr, nullptr);
}

}  // namespace ringlet::compute::detail
