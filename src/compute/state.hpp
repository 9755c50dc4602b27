#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "compute/driver.hpp"
#include "ringlet/compute/argument.hpp"
#include "ringlet/compute/profiler.hpp"
#include "ringlet/compute/queue.hpp"

namespace ringlet::compute::detail {

struct ContextState {
  Device device;
  Owned<cl_context> handle;
  std::atomic<std::size_t> allocated = 0;
};

struct QueueState {
  QueueState(Context owner, Owned<cl_command_queue> queue, bool with_timing)
      : context(std::move(owner)), handle(std::move(queue)), timed(with_timing) {}

  // PoCL can crash if the process ends while it is still compiling a kernel that was enqueued.
  ~QueueState() {
    if (!adopted) clFinish(handle.get());
  }

  Context context;
  Owned<cl_command_queue> handle;
  bool timed;
  bool adopted = false;
  std::atomic<Profiler*> profiler = nullptr;

  /// What the layer above keeps for this queue. It must not hold the queue or its events.
  std::shared_ptr<void> attachment;
  std::once_flag attached;
};

/// The description of any device, listed or not.
Device describe(cl_device_id handle);

/// An OpenCL buffer and its share of the context's memory.
struct Allocation {
  enum class Place { device, host };

  Allocation(const Context& owner, std::size_t count, std::size_t element_size, Place place);
  Allocation(const Context& owner, cl_mem adopted);
  ~Allocation();

  Context context;
  std::size_t bytes = 0;
  std::size_t counted_bytes = 0;
  Owned<cl_mem> handle;
  cl_mem parent = nullptr;  ///< Of an adopted sub-buffer, which starts at its byte `origin`.
  std::size_t origin = 0;
};

/// This layer's way behind its public handles.
struct Access {
  template <class Handle>
  static const auto& state(const Handle& handle) {
    return handle.state_;
  }
  static const Allocation* allocation(const Memory& memory) { return memory.allocation_.get(); }
  static const QueueState* queue(const Event& event) { return event.queue_.get(); }
  static ArgumentKind kind(const Argument& argument) { return argument.kind_; }
  static const ElementType& type(const Argument& argument) { return argument.type_; }
  static const Memory* memory(const Argument& argument) { return argument.memory_; }

  static void fill(const Queue& queue, const Buffer<std::byte>& target, const void* value,
                   std::size_t element_size, const FillOptions& options) {
    queue.enqueue_fill(*memory(target), value, element_size, options);
  }

  /// `argument` with a type that is known only at run time.
  static Argument retyped(Argument argument, const ElementType& type) {
    argument.type_ = type;
    return argument;
  }

  static Event adopt(cl_event handle, const Queue& queue) {
    Event event;
    event.handle_ = handle;
    event.queue_ = queue.state_;
    return event;
  }
};

/// Whether a queue of `context` may use `memory`.
inline bool belongs_to(const Memory& memory, const Context& context) {
  const Allocation* allocation = Access::allocation(memory);
  return allocation == nullptr || allocation->context.handle() == context.handle();
}

inline bool belongs_to(const Argument& argument, const Context& context) {
  const Memory* memory = Access::memory(argument);
  return memory == nullptr || belongs_to(*memory, context);
}

/// Events in the form that the clEnqueue functions take.
class WaitList {
 public:
  WaitList(const Queue& queue, const Events& events);

  cl_uint size() const { return static_cast<cl_uint>(handles_.size()); }
  const cl_event* data() const { return handles_.empty() ? nullptr : handles_.data(); }

 private:
  std::vector<cl_event> handles_;
};

/// Takes over the event of a command that was just enqueued, and tells the queue's profiler.
Event enqueued(const Queue& queue, cl_event handle, ProfileRow::Kind kind, std::string_view name,
               std::size_t bytes);

/// Has `profiler` count a command once it has finished.
void profile(Profiler& profiler, const Event& event, ProfileRow::Kind kind, std::string_view name,
             std::size_t bytes);

}  // namespace ringlet::compute::detail
