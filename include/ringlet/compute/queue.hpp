#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "ringlet/compute/buffer.hpp"
#include "ringlet/compute/context.hpp"
#include "ringlet/compute/event.hpp"

namespace ringlet::compute {

class Profiler;

struct QueueOptions {
  Profiler* profiler = nullptr;  ///< Gets every kernel and transfer. Must outlive the queue's use.
  bool timing = false;           ///< Makes Event::duration() work without a profiler.
};

/// Where a read or write starts in the buffer, in elements, and what it waits for.
struct TransferOptions {
  std::size_t offset = 0;
  Events after;
};

struct CopyOptions {
  std::size_t source_offset = 0;
  std::size_t target_offset = 0;
  std::optional<std::size_t> count;  ///< By default, the rest of the source.
  Events after;
};

struct FillOptions {
  std::size_t offset = 0;
  std::optional<std::size_t> count;  ///< By default, the rest of the buffer.
  Events after;
};

/// Runs commands on a device, in order. Commands on different queues of one context overlap, and
/// events order them. Copies share the queue, and the last copy or event waits for its commands.
/// Thread-safe.
///
/// Each transfer has a blocking form and an `_async` one, whose host memory must stay untouched
/// until its event has finished. A range outside a buffer is an ArgumentError.
class Queue {
 public:
  /// A queue on a new context, whose buffers no queue of another context can use.
  explicit Queue(const Device& device, const QueueOptions& options = {});
  explicit Queue(const Context& context, const QueueOptions& options = {});

  /// Shares an in-order queue that other code has made, and its context. Commands from both sides
  /// run in the order in which they were enqueued.
  static Queue adopt(cl_command_queue handle);

  /// Another queue with the same context and options.
  Queue sibling() const;

  const Context& context() const;
  const Device& device() const { return context().device(); }
  Profiler* profiler() const;
  cl_command_queue handle() const;

  /// Sends later commands to another profiler, or to none. The queue must have been made with
  /// timing or a profiler.
  void set_profiler(Profiler* profiler) const;

  template <class T>
  Event write_async(const Buffer<T>& target, std::type_identity_t<std::span<const T>> source,
                    const TransferOptions& options = {}) const {
    return enqueue_write(target.memory_, source.data(), source.size(), sizeof(T), options);
  }

  template <class T>
  Event read_async(const Buffer<T>& source, std::type_identity_t<std::span<T>> target,
                   const TransferOptions& options = {}) const {
    return enqueue_read(source.memory_, target.data(), target.size(), sizeof(T), options);
  }

  /// Within one buffer, the two ranges must not overlap.
  template <class T>
  Event copy_async(const Buffer<T>& source, const Buffer<T>& target,
                   const CopyOptions& options = {}) const {
    return enqueue_copy(source.memory_, target.memory_, sizeof(T), options);
  }

  template <class T>
  Event fill_async(const Buffer<T>& target, const std::type_identity_t<T>& value,
                   const FillOptions& options = {}) const {
    static_assert(sizeof(T) <= 128 && (sizeof(T) & (sizeof(T) - 1)) == 0,
                  "OpenCL fills with patterns of 1, 2, 4, ... 128 bytes");
    return enqueue_fill(target.memory_, &value, sizeof(T), options);
  }

  template <class T>
  Event write(const Buffer<T>& target, std::type_identity_t<std::span<const T>> source,
              const TransferOptions& options = {}) const {
    return finished(write_async(target, source, options));
  }

  template <class T>
  Event read(const Buffer<T>& source, std::type_identity_t<std::span<T>> target,
             const TransferOptions& options = {}) const {
    return finished(read_async(source, target, options));
  }

  template <class T>
  Event copy(const Buffer<T>& source, const Buffer<T>& target,
             const CopyOptions& options = {}) const {
    return finished(copy_async(source, target, options));
  }

  template <class T>
  Event fill(const Buffer<T>& target, const std::type_identity_t<T>& value,
             const FillOptions& options = {}) const {
    return finished(fill_async(target, value, options));
  }

  /// A new buffer that holds a copy of a vector, array or span. Blocks.
  template <class Values>
  auto upload(const Values& values) const {
    Buffer<std::remove_cvref_t<decltype(*std::data(values))>> buffer(context(), std::size(values));
    write(buffer, values);
    return buffer;
  }

  /// The whole of a buffer. Blocks.
  template <class T>
  std::vector<T> download(const Buffer<T>& source) const {
    std::vector<T> values(source.size());
    read(source, values);
    return values;
  }

  /// An event that finishes with all that this queue holds now, and with `after`. Later commands
  /// wait for it.
  Event marker(const Events& after = {}) const;

  /// Starts the enqueued commands without waiting for them.
  void flush() const;

  /// Waits for all enqueued commands.
  void finish() const;

 private:
  friend struct detail::Access;
  Queue() = default;

  static Event finished(Event event) {
    event.wait();
    return event;
  }
  Event enqueue_write(const detail::Memory& target, const void* source, std::size_t count,
                      std::size_t element_size, const TransferOptions& options) const;
  Event enqueue_read(const detail::Memory& source, void* target, std::size_t count,
                     std::size_t element_size, const TransferOptions& options) const;
  Event enqueue_copy(const detail::Memory& source, const detail::Memory& target,
                     std::size_t element_size, const CopyOptions& options) const;
  Event enqueue_fill(const detail::Memory& target, const void* value, std::size_t element_size,
                     const FillOptions& options) const;

  std::shared_ptr<detail::QueueState> state_;
};

}  // namespace ringlet::compute
