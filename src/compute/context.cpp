#include "ringlet/compute/context.hpp"

#include <algorithm>

#include "compute/platforms.hpp"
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
  state_->handle = detail::create_context("open " + device.name, properties.data(), device.handle);
}

Context Context::adopt(cl_context context, cl_device_id device) {
  if (context == nullptr || device == nullptr) {
    throw ArgumentError("cannot adopt a null OpenCL context or device");
  }
  Context adopted;
  adopted.state_ = std::make_shared<detail::ContextState>();
  adopted.state_->device = detail::describe(device);
  detail::check(clRetainContext(context), "adopt a context");
  adopted.state_->handle.reset(context);

  std::vector<cl_device_id> devices(
      detail::query<cl_uint>(clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES));
  detail::check(clGetContextInfo(context, CL_CONTEXT_DEVICES, std::span(devices).size_bytes(),
                                 devices.data(), nullptr),
                "list the devices of a context");
  if (std::ranges::find(devices, device) == devices.end()) {
    throw ArgumentError(adopted.device().name + " is not a device of the context to adopt");
  }
  return adopted;
}

bool Context::operator==(const Context& other) const {
  return state_ == other.state_ ||
         (handle() == other.handle() && device().handle == other.device().handle);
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
