#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "ringlet/compute/argument.hpp"
#include "ringlet/view/interop.hpp"

namespace ringlet::view {

namespace detail {
struct BufferState;
}

/// An OpenGL vertex buffer that kernels use inside a Scope. Its elements are numbers, or vectors of
/// 2, 3, 4, 8 or 16 `lanes`; as in OpenCL, three take the room of four. Copies share the buffer,
/// and may be destroyed on any thread, also after the OpenGL context.
class AnySharedBuffer {
 public:
  /// No buffer. It cannot be acquired or drawn.
  AnySharedBuffer() = default;

  /// A new buffer of `size` elements, all zero.
  AnySharedBuffer(const Interop& interop, DType dtype, std::size_t lanes, std::size_t size);

  /// The caller's buffer `id`, which must hold whole elements. It is never deleted here, and must
  /// keep its store: wrap it again after glBufferData.
  static AnySharedBuffer wrap(const Interop& interop, unsigned id, DType dtype, std::size_t lanes);

  /// OpenGL's name for the buffer.
  unsigned id() const;
  DType dtype() const;
  std::size_t lanes() const;
  std::size_t size() const;

  /// Says that OpenGL has written the buffer, so that the next Scope must see it. A wrapped buffer
  /// is always taken to have been written.
  void mark_written_by_gl() const;

 private:
  friend struct detail::Internals;
  std::shared_ptr<detail::BufferState> state_;
};

/// A shared buffer of numbers, or of OpenCL's vectors such as cl_float4.
template <class T>
class SharedBuffer : public AnySharedBuffer {
  static constexpr auto type_ = compute::detail::element_type<T>();
  static_assert(type_.kind == compute::detail::ElementType::Kind::number);

 public:
  SharedBuffer() = default;
  SharedBuffer(const Interop& interop, std::size_t size)
      : AnySharedBuffer(interop, type_.dtype, sizeof(T) / size_of(type_.dtype), size) {}

  static SharedBuffer wrap(const Interop& interop, unsigned id) {
    return SharedBuffer(
        AnySharedBuffer::wrap(interop, id, type_.dtype, sizeof(T) / size_of(type_.dtype)));
  }

 private:
  explicit SharedBuffer(AnySharedBuffer buffer) : AnySharedBuffer(std::move(buffer)) {}
};

enum class Access {
  read_write,
  read,  ///< A promise not to write, which spares the copy back.
};

/// Lends shared buffers to their Interop's queue, after OpenGL has finished with them:
///
///     const Scope scope({positions, colours});
///     move(queue, {.global = n}, scope[positions], scope[colours]);
///
/// A shared buffer gives the same OpenCL buffer in every scope, with its content kept. It may be
/// held between scopes, but used only inside one. A buffer is in one scope at a time, and cannot be
/// drawn meanwhile.
class Scope {
 public:
  explicit Scope(const std::vector<AnySharedBuffer>& buffers, Access access = Access::read_write);
  Scope(Scope&& other) noexcept;
  Scope& operator=(Scope&&) = delete;

  /// Releases. A failure is thrown by the next use of each buffer.
  ~Scope();

  template <class T>
  compute::Buffer<T> operator[](const SharedBuffer<T>& buffer) const {
    return (*this)[static_cast<const AnySharedBuffer&>(buffer)].template reinterpret<T>();
  }
  compute::Buffer<std::byte> operator[](const AnySharedBuffer& buffer) const;

  /// Ends the scope early: waits for the queue, and gives the buffers back to OpenGL.
  void release();

 private:
  std::vector<std::shared_ptr<detail::BufferState>> buffers_;
  Access access_;
};

}  // namespace ringlet::view
