#include "ringlet/compute/context.hpp"

#include "compute/state.hpp"

namespace ringlet::compute {

Context::Context(const Device& device) : state_(std::make_shared<detail::ContextState>()) {
  if (device.handle == nullptr) {
    throw ArgumentError("a context needs a device from list_devices() or select_device()");
  }
  const auto platform =
      detail::query<cl_platform_id>(clGetDeviceInfo, device.handle, CL_DEVICE_PLATFORM);
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
  state_->device = device;
  state_->handle = detail::create("open " + device.name, clCreateContext, properties.data(), 1U,
                                  &device.handle, nullptr, nullptr);
}

const Device& Context::device() const {
  return state_->device;
}

std::size_t Context::allocated_bytes() const {
  return state_->allocated;
}

cl_context Context::handle() const {
  return state_->handle.get();
}

}  // namespace ringlet::compute
