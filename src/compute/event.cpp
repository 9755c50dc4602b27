#include "ringlet/compute/event.hpp"

#include "compute/state.hpp"

namespace ringlet::compute {

using detail::check;
using detail::query;

Event::Event(const Event& other) : handle_(other.handle_), queue_(other.queue_) {
  if (handle_ != nullptr) clRetainEvent(handle_);
}

Event::~Event() {
  if (handle_ != nullptr) clReleaseEvent(handle_);
}

Event Event::adopt(cl_event handle) {
  Event event;
  if (handle == nullptr) return event;
  check(clRetainEvent(handle), "adopt an event");
  event.handle_ = handle;
  // Its queue may be gone by the time that a command waits for it, so it is started now.
  if (auto* queue = query<cl_command_queue>(clGetEventInfo, handle, CL_EVENT_COMMAND_QUEUE)) {
    if (!event.done()) check(clFlush(queue), "flush a queue");
  }
  return event;
}

void Event::wait() const {
  if (handle_ != nullptr) check(clWaitForEvents(1, &handle_), "finish a command on the device");
}

bool Event::done() const {
  if (handle_ == nullptr) return true;
  const auto status = query<cl_int>(clGetEventInfo, handle_, CL_EVENT_COMMAND_EXECUTION_STATUS);
  if (status < 0) detail::fail(status, "finish a command on the device");
  // A driver may hold a command back for ever while the caller only polls.
  if (status == CL_QUEUED && queue_) check(clFlush(queue_->handle.get()), "flush a queue");
  return status == CL_COMPLETE;
}

std::chrono::duration<double> Event::duration() const {
  if (handle_ == nullptr) return {};
  if (queue_ && !queue_->timed) {
    throw ArgumentError("this event has no duration, since its queue was made without timing");
  }
  wait();
  const auto start = query<cl_ulong>(clGetEventProfilingInfo, handle_, CL_PROFILING_COMMAND_START);
  const auto end = query<cl_ulong>(clGetEventProfilingInfo, handle_, CL_PROFILING_COMMAND_END);
  return std::chrono::nanoseconds(end > start ? end - start : 0);
}

detail::WaitList::WaitList(const Queue& queue, const Events& events) {
  for (const Event& event : events) {
    if (event.handle() == nullptr) continue;
    const QueueState* source = Access::queue(event);
    cl_context context = source != nullptr
                             ? source->context.handle()
                             : query<cl_context>(clGetEventInfo, event.handle(), CL_EVENT_CONTEXT);
    if (context != queue.context().handle()) {
      throw ArgumentError("cannot wait for an event of another context");
    }
    // OpenCL lets one queue wait for another only once that other has been flushed.
    if (source != nullptr && source->handle.get() != queue.handle()) {
      check(clFlush(source->handle.get()), "flush a queue");
    }
    handles_.push_back(event.handle());
  }
}

Event detail::enqueued(const Queue& queue, cl_event handle, ProfileRow::Kind kind,
                       std::string_view name, std::size_t bytes) {
  Event event = Access::adopt(handle, queue);
  if (Profiler* profiler = queue.profiler()) profile(*profiler, event, kind, name, bytes);
  return event;
}

}  // namespace ringlet::compute
