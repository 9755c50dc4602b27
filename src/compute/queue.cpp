#include "ringlet/compute/queue.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compute/state.hpp"

namespace ringlet::compute {
namespace {

using detail::check;
using detail::Memory;

/// A part of a buffer, in bytes.
struct Region {
  std::size_t offset;
  std::size_t bytes;
};

Region checked_region(const Queue& queue, std::string_view action, const Memory& memory,
                      std::size_t element_size, std::size_t offset,
                      std::optional<std::size_t> wanted) {
  if (!belongs_to(memory, queue.context())) {
    throw ArgumentError(fmt::format("cannot {} a buffer of another context", action));
  }
  const std::size_t size = memory.bytes() / element_size;
  const std::size_t count = wanted.value_or(size - std::min(offset, size));
  if (offset > size || count > size - offset) {
    throw ArgumentError(fmt::format("cannot {} {} elements at offset {} of a buffer of {}", action,
                                    count, offset, size));
  }
  return {offset * element_size, count * element_size};
}

/// Runs `enqueue(wait count, wait list, event)`, unless there is nothing to move.
template <class Enqueue>
Event transfer(const Queue& queue, std::string_view name, std::size_t bytes, const Events& after,
               Enqueue enqueue) {
  if (bytes == 0) return queue.marker(after);
  const detail::WaitList waits(queue, after);
  cl_event event = nullptr;
  if (const cl_int status = enqueue(waits.size(), waits.data(), &event); status != CL_SUCCESS) {
    detail::fail(status, fmt::format("{} {} on {}", name, detail::describe_bytes(bytes),
                                     queue.device().name));
  }
  return detail::enqueued(queue, event, ProfileRow::Kind::transfer, name, bytes);
}

// NVIDIA's fill counts in 32 signed bits: from 2 GiB on it hangs, or fills the wrong bytes. So a
// range that reaches far into a buffer gets copies of a block instead.
constexpr std::size_t farthest_fill = std::size_t{1} << 30U;
constexpr std::size_t fill_block = std::size_t{16} << 20U;

Event fill_region(const Queue& queue, cl_mem memory, Region to, const void* value,
                  std::size_t element_size, const Events& after) {
  return transfer(queue, "fill", to.bytes, after, [&](auto... events) {
    return clEnqueueFillBuffer(queue.handle(), memory, value, element_size, to.offset, to.bytes,
                               events...);
  });
}

}  // namespace

Queue::Queue(const Device& device, const QueueOptions& options) : Queue(Context(device), options) {}

Queue::Queue(const Context& context, const QueueOptions& options) {
  const bool timed = options.timing || options.profiler != nullptr;
  const cl_command_queue_properties properties = timed ? CL_QUEUE_PROFILING_ENABLE : 0;
  state_ = std::make_shared<detail::QueueState>(
      context,
      detail::create("create a queue", clCreateCommandQueue, context.handle(),
                     context.device().handle, properties),
      timed);
  state_->profiler = options.profiler;
}

Queue Queue::adopt(cl_command_queue handle) {
  using detail::query;
  if (handle == nullptr) throw ArgumentError("cannot adopt a null OpenCL queue");
  const auto properties =
      query<cl_command_queue_properties>(clGetCommandQueueInfo, handle, CL_QUEUE_PROPERTIES);
  if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    throw ArgumentError("cannot adopt an out-of-order queue; make an in-order one in its context");
  }
  const Context context =
      Context::adopt(query<cl_context>(clGetCommandQueueInfo, handle, CL_QUEUE_CONTEXT),
                     query<cl_device_id>(clGetCommandQueueInfo, handle, CL_QUEUE_DEVICE));
  check(clRetainCommandQueue(handle), "adopt a queue");
  Queue queue;
  queue.state_ =
      std::make_shared<detail::QueueState>(context, detail::Owned<cl_command_queue>(handle),
                                           (properties & CL_QUEUE_PROFILING_ENABLE) != 0);
  queue.state_->adopted = true;
  return queue;
}

Queue Queue::sibling() const {
  return Queue(state_->context, {.profiler = profiler(), .timing = state_->timed});
}

const Context& Queue::context() const {
  return state_->context;
}

Profiler* Queue::profiler() const {
  return state_->profiler;
}

void Queue::set_profiler(Profiler* profiler) const {
  if (profiler != nullptr && !state_->timed) {
    throw ArgumentError("cannot profile a queue that was made without timing");
  }
  state_->profiler = profiler;
}

cl_command_queue Queue::handle() const {
  return state_->handle.get();
}

Event Queue::marker(const Events& after) const {
  const detail::WaitList waits(*this, after);
  cl_event event = nullptr;
  check(clEnqueueMarkerWithWaitList(handle(), waits.size(), waits.data(), &event),
        "enqueue a marker");
  return detail::Access::adopt(event, *this);
}

void Queue::flush() const {
  check(clFlush(handle()), "flush a queue");
}

void Queue::finish() const {
  check(clFinish(handle()), "finish the commands of a queue");
}

Event Queue::enqueue_write(const Memory& target, const void* source, std::size_t count,
                           std::size_t element_size, const TransferOptions& options) const {
  const Region to = checked_region(*this, "write", target, element_size, options.offset, count);
  return transfer(*this, "write", to.bytes, options.after, [&](auto... events) {
    return clEnqueueWriteBuffer(handle(), target.handle(), CL_FALSE, to.offset, to.bytes, source,
                                events...);
  });
}

Event Queue::enqueue_read(const Memory& source, void* target, std::size_t count,
                          std::size_t element_size, const TransferOptions& options) const {
  const Region from = checked_region(*this, "read", source, element_size, options.offset, count);
  return transfer(*this, "read", from.bytes, options.after, [&](auto... events) {
    return clEnqueueReadBuffer(handle(), source.handle(), CL_FALSE, from.offset, from.bytes, target,
                               events...);
  });
}

Event Queue::enqueue_copy(const Memory& source, const Memory& target, std::size_t element_size,
                          const CopyOptions& options) const {
  const Region from =
      checked_region(*this, "copy", source, element_size, options.source_offset, options.count);
  const Region to = checked_region(*this, "write", target, element_size, options.target_offset,
                                   from.bytes / element_size);
  if (source.handle() == target.handle() && from.offset < to.offset + to.bytes &&
      to.offset < from.offset + from.bytes) {
    throw ArgumentError("cannot copy between overlapping parts of one buffer");
  }
  return transfer(*this, "copy", from.bytes, options.after, [&](auto... events) {
    return clEnqueueCopyBuffer(handle(), source.handle(), target.handle(), from.offset, to.offset,
                               from.bytes, events...);
  });
}

Event Queue::enqueue_fill(const Memory& target, const void* value, std::size_t element_size,
                          const FillOptions& options) const {
  const Region to =
      checked_region(*this, "fill", target, element_size, options.offset, options.count);
  if (to.bytes == 0 || to.offset + to.bytes <= farthest_fill) {
    return fill_region(*this, target.handle(), to, value, element_size, options.after);
  }
  const std::size_t most = std::min(to.bytes, fill_block);
  const auto block = detail::create("fill a large buffer", clCreateBuffer, context().handle(),
                                    cl_mem_flags{CL_MEM_READ_WRITE}, most, nullptr);
  Event last = fill_region(*this, block.get(), {0, most}, value, element_size, options.after);
  for (std::size_t done = 0; done < to.bytes; done += most) {
    const std::size_t bytes = std::min(most, to.bytes - done);
    last = transfer(*this, "fill", bytes, {}, [&](auto... events) {
      return clEnqueueCopyBuffer(handle(), block.get(), target.handle(), 0, to.offset + done, bytes,
                                 events...);
    });
  }
  return last;
}

}  // namespace ringlet::compute
