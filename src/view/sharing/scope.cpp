#include <fmt/core.h>

#include <algorithm>

#include "view/gl/buffer.hpp"
#include "view/sharing/buffer_state.hpp"
#include "view/sharing/gl_memory.hpp"

namespace ringlet::view {
namespace {

using Buffers = std::vector<std::shared_ptr<detail::BufferState>>;

constexpr std::string_view releasing = "release a buffer";

std::vector<cl_mem> handles_of(const Buffers& buffers) {
  std::vector<cl_mem> handles;
  for (const auto& buffer : buffers) {
    if (buffer->size > 0) handles.push_back(buffer->memory.handle());
  }
  return handles;
}

void take(const Buffers& buffers) {
  const detail::InteropState& interop = *buffers.front()->interop;
  if (interop.shared) return detail::acquire_from_gl(interop.queue, handles_of(buffers));
  for (const auto& buffer : buffers) {
    if (!buffer->wrapped && !buffer->written_by_gl) continue;
    detail::read_gl_buffer(buffer->id, buffer->bytes(), [&](std::span<const std::byte> mapped) {
      interop.queue.write(buffer->memory, mapped);
    });
    buffer->written_by_gl = false;
  }
}

void release_shared(const detail::InteropState& interop, std::span<const cl_mem> handles) {
  // Without the context the call is wrong on either path, but the buffers must not stay acquired.
  try {
    detail::release_to_gl(interop.queue, handles);
  } catch (const compute::DeviceError&) {
    interop.gl->require_current(releasing);
    throw;
  }
  interop.gl->require_current(releasing);
}

void give_back(const Buffers& buffers, Access access) {
  if (buffers.empty()) return;
  const detail::InteropState& interop = *buffers.front()->interop;
  for (const auto& buffer : buffers) buffer->acquired = false;
  if (interop.shared) return release_shared(interop, handles_of(buffers));
  interop.queue.finish();
  for (const auto& buffer : buffers) {
    buffer->require_ready(releasing);
    if (access == Access::read) continue;
    detail::write_gl_buffer(buffer->id, buffer->bytes(), [&](std::span<std::byte> mapped) {
      interop.queue.read(buffer->memory, mapped);
    });
  }
}

}  // namespace

Scope::Scope(const std::vector<AnySharedBuffer>& buffers, Access access) : access_(access) {
  constexpr std::string_view action = "acquire a buffer";
  for (const AnySharedBuffer& buffer : buffers) {
    const auto& state = detail::state_of(buffer, action);
    if (!buffers_.empty() && state->interop != buffers_.front()->interop) {
      throw ArgumentError("the buffers of one scope must be of one Interop");
    }
    state->require_ready(action);
    if (std::ranges::find(buffers_, state) == buffers_.end()) buffers_.push_back(state);
  }
  if (buffers_.empty()) return;
  take(buffers_);
  for (const auto& buffer : buffers_) buffer->acquired = true;
}

Scope::Scope(Scope&& other) noexcept
    : buffers_(std::exchange(other.buffers_, {})), access_(other.access_) {}

Scope::~Scope() {
  try {
    give_back(buffers_, access_);
  } catch (...) {
    for (const auto& buffer : buffers_) buffer->failed_release = std::current_exception();
  }
}

void Scope::release() {
  give_back(std::exchange(buffers_, {}), access_);
}

compute::Buffer<std::byte> Scope::operator[](const AnySharedBuffer& buffer) const {
  const auto& state = detail::state_of(buffer, "use a buffer");
  if (std::ranges::find(buffers_, state) == buffers_.end()) {
    throw ArgumentError(fmt::format("buffer {} is not acquired by this scope", state->id));
  }
  return state->memory;
}

}  // namespace ringlet::view
