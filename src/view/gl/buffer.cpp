#include "view/gl/buffer.hpp"

#include <epoxy/gl.h>
#include <fmt/core.h>

#include "compute/driver.hpp"
#include "ringlet/view/error.hpp"

namespace ringlet::view::detail {
namespace {

/// Binds a buffer for a while. The two copy targets are also the names of their bindings.
class Binding {
 public:
  Binding(GLenum target, unsigned id) : target_(target) {
    glGetIntegerv(target, &before_);
    glBindBuffer(target, id);
  }
  ~Binding() { glBindBuffer(target_, before_); }
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;

 private:
  GLenum target_;
  GLint before_ = 0;
};

constexpr GLenum slot = GL_COPY_WRITE_BUFFER;

GLint64 parameter(GLenum name) {
  GLint64 value = 0;
  glGetBufferParameteri64v(slot, name, &value);
  return value;
}

void with_mapping(unsigned id, std::size_t bytes, GLbitfield access,
                  const std::function<void(std::span<std::byte>)>& use) {
  if (bytes == 0) return;
  const Binding binding(slot, id);
  void* data = glMapBufferRange(slot, 0, static_cast<GLsizeiptr>(bytes), access);
  if (data == nullptr) {
    throw GraphicsError(
        fmt::format("cannot map OpenGL buffer {} (error {:#x}); a store from glBufferStorage needs "
                    "GL_MAP_READ_BIT and GL_MAP_WRITE_BIT",
                    id, glGetError()));
  }
  try {
    use({static_cast<std::byte*>(data), bytes});
  } catch (...) {
    glUnmapBuffer(slot);
    throw;
  }
  if (glUnmapBuffer(slot) == GL_FALSE) {
    throw GraphicsError(fmt::format("OpenGL has lost the content of buffer {}", id));
  }
}

}  // namespace

GlObject make_gl_buffer(const std::shared_ptr<GlContext>& context, std::size_t bytes) {
  GLuint id = 0;
  glGenBuffers(1, &id);
  GlObject buffer(
      context, [](unsigned name) { glDeleteBuffers(1, &name); }, id);
  const Binding binding(slot, id);
  glBufferData(slot, static_cast<GLsizeiptr>(bytes), nullptr, GL_DYNAMIC_DRAW);
  if (static_cast<std::size_t>(parameter(GL_BUFFER_SIZE)) != bytes) {
    throw compute::AllocationError(fmt::format("cannot allocate {} on {} (OpenGL error {:#x})",
                                               compute::detail::describe_bytes(bytes),
                                               context->renderer(), glGetError()));
  }
  return buffer;
}

std::size_t gl_buffer_bytes(unsigned id) {
  if (glIsBuffer(id) == GL_FALSE) {
    throw ArgumentError(fmt::format(
        "{} names no buffer of the current OpenGL context; it was deleted, or never bound", id));
  }
  const Binding binding(slot, id);
  if (parameter(GL_BUFFER_MAPPED) != 0) {
    throw ArgumentError(fmt::format("OpenGL buffer {} is mapped; unmap it first", id));
  }
  return parameter(GL_BUFFER_SIZE);
}

void read_gl_buffer(unsigned id, std::size_t bytes,
                    const std::function<void(std::span<const std::byte>)>& read) {
  with_mapping(id, bytes, GL_MAP_READ_BIT, read);
}

void write_gl_buffer(unsigned id, std::size_t bytes,
                     const std::function<void(std::span<std::byte>)>& write) {
  with_mapping(id, bytes, GL_MAP_WRITE_BIT | GL_MAP_INVALIDATE_RANGE_BIT, write);
}

void copy_gl_buffer(unsigned source, unsigned target, std::size_t bytes) {
  if (bytes == 0) return;
  const Binding from(GL_COPY_READ_BUFFER, source);
  const Binding to(slot, target);
  glCopyBufferSubData(GL_COPY_READ_BUFFER, slot, 0, 0, static_cast<GLsizeiptr>(bytes));
}

}  // namespace ringlet::view::detail
