#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "ringlet/compute/context.hpp"

namespace ringlet::compute {

class Queue;

namespace detail {

struct Allocation;

/// Untyped device memory, freed with its last copy.
class Memory {
 public:
  Memory() = default;
  Memory(const Context& context, std::size_t count, std::size_t element_size);
  Memory(const Context& context, cl_mem adopted);

  std::size_t bytes() const;
  cl_mem handle() const;

 private:
  friend struct Access;
  std::shared_ptr<Allocation> allocation_;
};

std::shared_ptr<void> allocate_pinned(const Queue& queue, std::size_t count,
                                      std::size_t element_size);

}  // namespace detail

/// An array in device memory, at first with undefined content. Copies share the memory, which
/// lives until the last copy and the last command that uses it are gone. A Buffer<std::byte> is raw
/// storage: a kernel takes it for a pointer of any type.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>);

 public:
  /// An empty buffer. A kernel sees it as a null pointer.
  Buffer() = default;

  /// Room for `size` elements. Throws AllocationError if the device cannot hold them.
  Buffer(const Context& context, std::size_t size) : memory_(context, size, sizeof(T)) {}

  /// Shares a buffer that other code has made in `context`. Null gives an empty one.
  static Buffer adopt(const Context& context, cl_mem handle) {
    Buffer buffer;
    buffer.memory_ = detail::Memory(context, handle);
    return buffer;
  }

  std::size_t size() const { return size_bytes() / sizeof(T); }
  std::size_t size_bytes() const { return memory_.bytes() / sizeof(T) * sizeof(T); }
  bool empty() const { return size() == 0; }

  /// The same memory, seen as however many whole elements of another type it holds.
  template <class U>
  Buffer<U> reinterpret() const {
    Buffer<U> other;
    other.memory_ = memory_;
    return other;
  }

  /// The OpenCL buffer that holds the elements. Null for an empty buffer.
  cl_mem handle() const { return memory_.handle(); }

 private:
  template <class>
  friend class Buffer;
  friend class Argument;
  friend class Queue;
  detail::Memory memory_;
};

/// Page-locked host memory, which a device reads and writes at the full speed of its bus. Pass
/// span() to the transfers of any queue of the same context. Copies share the memory; keep one
/// until those transfers have finished.
template <class T>
class PinnedBuffer {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>);

 public:
  PinnedBuffer() = default;

  /// Room for `size` elements. Waits for what `queue` already holds.
  PinnedBuffer(const Queue& queue, std::size_t size)
      : memory_(detail::allocate_pinned(queue, size, sizeof(T))), size_(size) {}

  T* data() const { return static_cast<T*>(memory_.get()); }
  std::size_t size() const { return memory_ ? size_ : 0; }
  bool empty() const { return size() == 0; }
  std::span<T> span() const { return {data(), size()}; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
};

}  // namespace ringlet::compute
