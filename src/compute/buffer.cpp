#include "ringlet/compute/buffer.hpp"

#include <fmt/core.h>

#include <limits>

#include "compute/state.hpp"

namespace ringlet::compute::detail {
namespace {

std::size_t checked_bytes(const Device& device, std::size_t count, std::size_t element_size) {
  if (count <= device.max_allocation / element_size) return count * element_size;
  const bool overflows = count > std::numeric_limits<std::size_t>::max() / element_size;
  throw AllocationError(
      fmt::format("cannot allocate {} on {}: its largest buffer is {}",
                  overflows ? fmt::format("{} elements of {} bytes", count, element_size)
                            : describe_bytes(count * element_size),
                  device.name, describe_bytes(device.max_allocation)));
}

void reserve(ContextState& context, std::size_t bytes) {
  const std::size_t total = context.device.global_memory;
  std::size_t held = context.allocated;
  do {
    if (bytes > total - held) {
      throw AllocationError(fmt::format("cannot allocate {} on {}: {} are left of {}",
                                        describe_bytes(bytes), context.device.name,
                                        describe_bytes(total - held), describe_bytes(total)));
    }
  } while (!context.allocated.compare_exchange_weak(held, held + bytes));
}

/// A host buffer that stays mapped for as long as it lives.
class Mapping {
 public:
  Mapping(const Queue& queue, std::size_t count, std::size_t element_size)
      : queue_(queue), allocation_(queue.context(), count, element_size, Allocation::Place::host) {
    cl_int status = CL_SUCCESS;
    data_ = clEnqueueMapBuffer(queue.handle(), allocation_.handle.get(), CL_TRUE,
                               CL_MAP_READ | CL_MAP_WRITE, 0, allocation_.bytes, 0, nullptr,
                               nullptr, &status);
    check(status, "pin " + describe_bytes(allocation_.bytes));
  }
  ~Mapping() {
    clEnqueueUnmapMemObject(queue_.handle(), allocation_.handle.get(), data_, 0, nullptr, nullptr);
    clFinish(queue_.handle());
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  void* data() const { return data_; }

 private:
  Queue queue_;
  Allocation allocation_;
  void* data_ = nullptr;
};

}  // namespace

Allocation::Allocation(const Context& owner, std::size_t count, std::size_t element_size,
                       Place place)
    : context(owner), bytes(checked_bytes(owner.device(), count, element_size)) {
  const bool on_host = place == Place::host;
  counted_bytes = on_host && !owner.device().unified_memory ? 0 : bytes;
  ContextState& state = *Access::state(context);
  reserve(state, counted_bytes);
  cl_int status = CL_SUCCESS;
  const cl_mem_flags flags = CL_MEM_READ_WRITE | (on_host ? CL_MEM_ALLOC_HOST_PTR : 0);
  handle.reset(clCreateBuffer(context.handle(), flags, bytes, nullptr, &status));
  if (status != CL_SUCCESS) {
    state.allocated -= counted_bytes;
    fail(status, fmt::format("allocate {} of the {} on {}", describe_bytes(bytes),
                             describe_bytes(state.device.global_memory), state.device.name));
  }
}

Allocation::Allocation(const Context& owner, cl_mem adopted)
    : context(owner), bytes(query<std::size_t>(clGetMemObjectInfo, adopted, CL_MEM_SIZE)) {
  if (query<cl_mem_object_type>(clGetMemObjectInfo, adopted, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER) {
    throw ArgumentError("cannot adopt an OpenCL image as a buffer");
  }
  if (query<cl_context>(clGetMemObjectInfo, adopted, CL_MEM_CONTEXT) != owner.handle()) {
    throw ArgumentError("cannot adopt a buffer of another context");
  }
  parent = query<cl_mem>(clGetMemObjectInfo, adopted, CL_MEM_ASSOCIATED_MEMOBJECT);
  if (parent != nullptr) origin = query<std::size_t>(clGetMemObjectInfo, adopted, CL_MEM_OFFSET);
  check(clRetainMemObject(adopted), "adopt a buffer");
  handle.reset(adopted);
}

Allocation::~Allocation() {
  Access::state(context)->allocated -= counted_bytes;
}

Memory::Memory(const Context& context, std::size_t count, std::size_t element_size) {
  if (count == 0) return;
  allocation_ =
      std::make_shared<Allocation>(context, count, element_size, Allocation::Place::device);
}

Memory::Memory(const Context& context, cl_mem adopted) {
  if (adopted != nullptr) allocation_ = std::make_shared<Allocation>(context, adopted);
}

std::size_t Memory::bytes() const {
  return allocation_ ? allocation_->bytes : 0;
}

cl_mem Memory::handle() const {
  return allocation_ ? allocation_->handle.get() : nullptr;
}

std::shared_ptr<void> allocate_pinned(const Queue& queue, std::size_t count,
                                      std::size_t element_size) {
  if (count == 0) return nullptr;
  const auto mapping = std::make_shared<Mapping>(queue, count, element_size);
  return {mapping, mapping->data()};
}

}  // namespace ringlet::compute::detail
