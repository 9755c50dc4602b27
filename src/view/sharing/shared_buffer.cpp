#include "ringlet/view/shared_buffer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compute/driver.hpp"
#include "view/gl/buffer.hpp"
#include "view/sharing/buffer_state.hpp"
#include "view/sharing/gl_memory.hpp"

namespace ringlet::view {
namespace {

using detail::BufferState;

std::shared_ptr<BufferState> start_buffer(const Interop& interop, DType dtype, std::size_t lanes,
                                          std::string_view action) {
  constexpr std::array<std::size_t, 6> allowed{1, 2, 3, 4, 8, 16};
  if (std::ranges::find(allowed, lanes) == allowed.end()) {
    throw ArgumentError(fmt::format("an element has 1, 2, 3, 4, 8 or 16 lanes, not {}", lanes));
  }
  auto state = std::make_shared<BufferState>();
  state->interop = detail::Internals::state(interop);
  state->element = {dtype, lanes};
  state->interop->gl->require_current(action);
  return state;
}

void set_size(BufferState& state, std::size_t size) {
  const compute::Device& device = state.interop->queue.device();
  if (size > device.max_allocation / state.element.bytes()) {
    throw compute::AllocationError(fmt::format(
        "cannot share {} elements of {} with {}: its largest buffer is {}", size,
        state.element.name(), device.name, compute::detail::describe_bytes(device.max_allocation)));
  }
  state.size = size;
}

void attach_memory(BufferState& state) {
  if (state.size == 0) return;
  const compute::Context& context = state.interop->queue.context();
  state.memory = state.interop->shared ? detail::share_gl_buffer(context, state.id)
                                       : compute::Buffer<std::byte>(context, state.bytes());
}

}  // namespace

std::string detail::Element::name() const {
  const std::string_view lane = compute::opencl_name(dtype);
  return lanes == 1 ? std::string(lane) : fmt::format("{}{}", lane, lanes);
}

void BufferState::require_ready(std::string_view action) {
  if (acquired) {
    throw ArgumentError(
        fmt::format("cannot {}: buffer {} is acquired; end that scope first", action, id));
  }
  if (failed_release) std::rethrow_exception(std::exchange(failed_release, nullptr));
  interop->gl->require_current(action);
  if (const std::size_t now = gl_buffer_bytes(id); now != bytes()) {
    throw ArgumentError(
        fmt::format("cannot {}: OpenGL buffer {} was resized from {} to {} bytes; wrap it again",
                    action, id, bytes(), now));
  }
}

const std::shared_ptr<BufferState>& detail::state_of(const AnySharedBuffer& buffer,
                                                     std::string_view action) {
  const auto& state = Internals::state(buffer);
  if (!state) throw ArgumentError(fmt::format("cannot {}: no buffer was given", action));
  return state;
}

AnySharedBuffer::AnySharedBuffer(const Interop& interop, DType dtype, std::size_t lanes,
                                 std::size_t size)
    : state_(start_buffer(interop, dtype, lanes, "make a shared buffer")) {
  set_size(*state_, size);
  state_->owned = detail::make_gl_buffer(state_->interop->gl, state_->bytes());
  state_->id = state_->owned.id();
  attach_memory(*state_);
  Scope scope({*this});
  interop.queue().fill_async(state_->memory, std::byte{0});
  scope.release();
}

AnySharedBuffer AnySharedBuffer::wrap(const Interop& interop, unsigned id, DType dtype,
                                      std::size_t lanes) {
  const auto state = start_buffer(interop, dtype, lanes, "wrap a buffer");
  const std::size_t bytes = detail::gl_buffer_bytes(id);
  if (bytes == 0) {
    throw ArgumentError(
        fmt::format("OpenGL buffer {} has no store; give it one with glBufferData first", id));
  }
  if (bytes % state->element.bytes() != 0) {
    throw ArgumentError(
        fmt::format("the {} bytes of OpenGL buffer {} are no whole elements of {}, which takes {}",
                    bytes, id, state->element.name(), state->element.bytes()));
  }
  set_size(*state, bytes / state->element.bytes());
  state->id = id;
  state->wrapped = true;
  attach_memory(*state);
  AnySharedBuffer buffer;
  buffer.state_ = state;
  return buffer;
}

unsigned AnySharedBuffer::id() const {
  return state_ ? state_->id : 0;
}

DType AnySharedBuffer::dtype() const {
  return detail::state_of(*this, "tell the type")->element.dtype;
}

std::size_t AnySharedBuffer::lanes() const {
  return detail::state_of(*this, "tell the lanes")->element.lanes;
}

std::size_t AnySharedBuffer::size() const {
  return state_ ? state_->size : 0;
}

void AnySharedBuffer::mark_written_by_gl() const {
  detail::state_of(*this, "mark a buffer")->written_by_gl = true;
}

}  // namespace ringlet::view
