#include "ringlet/compute/kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "compute/program_state.hpp"
#include "compute/state.hpp"

namespace ringlet::compute {

struct detail::KernelState {
  std::shared_ptr<const ProgramState> program;
  Signature signature;
  Owned<cl_kernel> handle;
  std::size_t max_work_group = 0;
  std::size_t preferred_group_multiple = 0;
  std::size_t local_memory = 0;
  std::array<std::size_t, 3> required_group{};  ///< Zeros unless the source demands a size.
  std::mutex mutex;                             ///< Held from the first argument to the enqueue.
};

namespace {

using detail::KernelState;
using detail::Parameter;

std::size_t items(const std::array<std::size_t, 3>& size) {
  return size[0] * size[1] * size[2];
}

std::string describe(const std::array<std::size_t, 3>& size, std::size_t axes) {
  std::string text = std::to_string(size[0]);
  for (std::size_t axis = 1; axis < axes; ++axis) text += fmt::format(" x {}", size[axis]);
  return text;
}

std::string describe(Parameter::Kind kind, const detail::ElementType& type) {
  const std::string_view holder = kind == Parameter::Kind::buffer  ? "buffer"
                                  : kind == Parameter::Kind::local ? "Local"
                                                                   : "value";
  if (type.kind == detail::ElementType::Kind::any) return fmt::format("a {}", holder);
  return fmt::format("a {} of {}", holder, detail::describe(type));
}

template <class Exception>
[[noreturn]] void refuse(const KernelState& kernel, std::string_view cause) {
  throw Exception(fmt::format("kernel {}: {}", kernel.signature.name, cause));
}

[[noreturn]] void refuse_argument(const KernelState& kernel, std::size_t index,
                                  std::string_view cause) {
  refuse<ArgumentError>(kernel, fmt::format("argument {} ('{}') {}", index + 1,
                                            kernel.signature.parameters[index].name, cause));
}

void check_count(const KernelState& kernel, std::size_t count) {
  const auto& parameters = kernel.signature.parameters;
  if (count == parameters.size()) return;
  std::string names;
  for (const Parameter& parameter : parameters) {
    names += (names.empty() ? "" : ", ") + parameter.name;
  }
  refuse<ArgumentError>(
      kernel, fmt::format("takes {} arguments ({}), not {}", parameters.size(), names, count));
}

/// The work-group size to give the driver, or null to let it choose.
const std::size_t* checked_group(const KernelState& kernel, const Launch& launch) {
  const std::size_t axes = launch.global.axes;
  if (axes < 1 || axes > 3) refuse<ArgumentError>(kernel, "the launch has no global size");
  const auto& [x, y, z] = launch.global.size;
  if (static_cast<double>(x) * static_cast<double>(y) * static_cast<double>(z) >= 0x1p63) {
    refuse<LaunchError>(kernel, describe(launch.global.size, axes) + " work-items are too many");
  }
  const bool required = kernel.required_group[0] != 0;
  if (launch.group.axes == 0 && !required) return nullptr;
  if (launch.group.axes != 0 && launch.group.axes != axes) {
    refuse<ArgumentError>(kernel, fmt::format("the global size has {} axes and the work-group {}",
                                              axes, launch.group.axes));
  }
  const auto& group = launch.group.axes == 0 ? kernel.required_group : launch.group.size;
  const auto refuse_group = [&](const std::string& cause) {
    refuse<LaunchError>(kernel, fmt::format("a work-group of {} {}", describe(group, axes), cause));
  };
  const Device& device = kernel.program->context.device();
  if (required && group != kernel.required_group) {
    refuse_group("is not the required " + describe(kernel.required_group, 3));
  }
  const auto& limit = device.max_work_items;
  const bool axes_fit = group[0] <= limit[0] && group[1] <= limit[1] && group[2] <= limit[2];
  if (!axes_fit || items(group) > kernel.max_work_group) {
    refuse_group(fmt::format("is too large: {} runs it with at most {} work-items, within {}",
                             device.name, kernel.max_work_group, describe(limit, 3)));
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (group[axis] == 0 || launch.global.size[axis] % group[axis] != 0) {
      refuse_group("does not divide the global size " + describe(launch.global.size, axes));
    }
  }
  return group.data();
}

/// `used` plus the local memory of one more argument.
std::size_t add_local_memory(const KernelState& kernel, std::size_t used, std::size_t count,
                             std::size_t element_size) {
  const Device& device = kernel.program->context.device();
  if (used > device.local_memory || count > (device.local_memory - used) / element_size) {
    const double needed =
        static_cast<double>(used) + static_cast<double>(count) * static_cast<double>(element_size);
    refuse<LaunchError>(kernel, fmt::format("needs {:.0f} bytes of local memory, and {} has {}",
                                            needed, device.name, device.local_memory));
  }
  return used + count * element_size;
}

}  // namespace

std::shared_ptr<KernelState> detail::make_kernel(const std::shared_ptr<const ProgramState>& program,
                                                 const Signature& signature) {
  auto kernel = std::make_shared<KernelState>();
  kernel->program = program;
  kernel->signature = signature;
  kernel->handle = create("create kernel " + signature.name, clCreateKernel, program->handle.get(),
                          signature.name.c_str());
  const Device& device = program->context.device();
  const auto read = [&]<class T>(cl_kernel_work_group_info name, T& value) {
    value = query<T>(clGetKernelWorkGroupInfo, kernel->handle.get(), device.handle, name);
  };
  cl_ulong local_memory = 0;
  read(CL_KERNEL_WORK_GROUP_SIZE, kernel->max_work_group);
  read(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, kernel->preferred_group_multiple);
  read(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, kernel->required_group);
  read(CL_KERNEL_LOCAL_MEM_SIZE, local_memory);
  kernel->local_memory = local_memory;
  // A kernel that was compiled for one size runs at that size, whatever figure the driver gives.
  if (const std::size_t required = items(kernel->required_group); required != 0) {
    kernel->max_work_group = std::min(required, device.max_work_group);
  }
  return kernel;
}

const detail::Signature& detail::signature_of(const Kernel& kernel) {
  return Access::state(kernel)->signature;
}

Kernel detail::kernel_called(const Program& program, std::string_view function, std::string name) {
  Kernel kernel = program.kernel(function);
  Access::state(kernel)->signature.name = std::move(name);
  return kernel;
}

Event Kernel::enqueue(const Queue& queue, const Launch& launch,
                      std::span<const Argument> arguments) const {
  KernelState& kernel = *state_;
  const Context& context = kernel.program->context;
  if (queue.context() != context) refuse<ArgumentError>(kernel, "the queue is of another context");
  check_count(kernel, arguments.size());
  const std::size_t* group = checked_group(kernel, launch);
  std::size_t local_memory = add_local_memory(kernel, kernel.local_memory, 0, 1);
  const detail::WaitList waits(queue, launch.after);

  std::unique_lock lock(kernel.mutex);
  for (cl_uint index = 0; index < arguments.size(); ++index) {
    const Argument& argument = arguments[index];
    const Parameter& parameter = kernel.signature.parameters[index];
    if (argument.kind_ != parameter.kind || !accepts(parameter, argument.type_)) {
      refuse_argument(kernel, index,
                      fmt::format("must be {}, not {}", describe(parameter.kind, parameter.type),
                                  describe(argument.kind_, argument.type_)));
    }
    cl_int status = CL_SUCCESS;
    if (argument.kind_ == Parameter::Kind::buffer) {
      if (!detail::belongs_to(argument, context)) {
        refuse_argument(kernel, index, "is a buffer of another context");
      }
      cl_mem memory = argument.memory_ != nullptr ? argument.memory_->handle() : nullptr;
      status = clSetKernelArg(handle(), index, sizeof(cl_mem), &memory);
    } else if (argument.kind_ == Parameter::Kind::local) {
      const std::size_t count = std::max<std::size_t>(argument.count_, 1);  // OpenCL refuses 0.
      local_memory = add_local_memory(kernel, local_memory, count, argument.type_.bytes);
      status = clSetKernelArg(handle(), index, count * argument.type_.bytes, nullptr);
    } else {
      status = clSetKernelArg(handle(), index, argument.type_.bytes, argument.value_);
    }
    if (status != CL_SUCCESS) {
      detail::fail(status, fmt::format("set argument '{}' of kernel {}", parameter.name, name()));
    }
  }
  const auto& global = launch.global.size;
  if (global[0] == 0 || global[1] == 0 || global[2] == 0) {
    const Event marker = queue.marker(launch.after);
    return launch.event ? marker : Event();
  }

  cl_event event = nullptr;
  const bool needs_event = launch.event || queue.profiler() != nullptr;
  const cl_int status = clEnqueueNDRangeKernel(
      queue.handle(), handle(), static_cast<cl_uint>(launch.global.axes), nullptr, global.data(),
      group, waits.size(), waits.data(), needs_event ? &event : nullptr);
  lock.unlock();
  if (status != CL_SUCCESS) {
    detail::fail(status, fmt::format("run kernel {} on {}", name(), context.device().name));
  }
  if (!needs_event) return {};
  Event enqueued = detail::enqueued(queue, event, ProfileRow::Kind::kernel, name(), 0);
  return launch.event ? std::move(enqueued) : Event();
}

const std::string& Kernel::name() const {
  return state_->signature.name;
}

std::size_t Kernel::max_work_group() const {
  return state_->max_work_group;
}

std::size_t Kernel::preferred_group_multiple() const {
  return state_->preferred_group_multiple;
}

std::size_t Kernel::local_memory() const {
  return state_->local_memory;
}

cl_kernel Kernel::handle() const {
  return state_->handle.get();
}

}  // namespace ringlet::compute
