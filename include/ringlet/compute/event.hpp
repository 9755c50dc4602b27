#pragma once

#include <chrono>
#include <memory>
#include <utility>
#include <vector>

#include "ringlet/compute/opencl.hpp"

namespace ringlet::compute {

namespace detail {
struct Access;
struct QueueState;
}  // namespace detail

/// The end of one enqueued command. An empty event counts as finished, also in a wait list.
class Event {
 public:
  Event() = default;
  Event(const Event& other);
  Event(Event&& other) noexcept
      : handle_(std::exchange(other.handle_, nullptr)), queue_(std::move(other.queue_)) {}
  Event& operator=(Event other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(queue_, other.queue_);
    return *this;
  }
  ~Event();

  /// Shares an event that other code has made, so that commands can wait for it.
  static Event adopt(cl_event handle);

  /// Blocks until the command has finished. Throws DeviceError if it failed.
  void wait() const;

  /// Whether the command has finished. Throws DeviceError if it failed.
  bool done() const;

  /// Waits, and gives the time that the command ran. Its queue must have timing or a profiler.
  std::chrono::duration<double> duration() const;

  cl_event handle() const { return handle_; }

 private:
  friend struct detail::Access;
  cl_event handle_ = nullptr;
  std::shared_ptr<detail::QueueState> queue_;
};

/// The events that a command waits for. They may come from any queue of its context.
using Events = std::vector<Event>;

}  // namespace ringlet::compute
