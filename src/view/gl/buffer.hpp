#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "view/gl/context.hpp"

// These need the buffer's context to be current, and leave its bindings as they were.

namespace ringlet::view::detail {

/// A buffer with undefined content. Throws AllocationError if OpenGL has no room.
GlObject make_gl_buffer(const std::shared_ptr<GlContext>& context, std::size_t bytes);

/// Throws ArgumentError if `id` names no buffer, or a mapped one.
std::size_t gl_buffer_bytes(unsigned id);

/// Maps the first `bytes` of a buffer while `read` runs.
void read_gl_buffer(unsigned id, std::size_t bytes,
                    const std::function<void(std::span<const std::byte>)>& read);

/// Maps a buffer of `bytes` while `write` replaces all of it.
void write_gl_buffer(unsigned id, std::size_t bytes,
                     const std::function<void(std::span<std::byte>)>& write);

void copy_gl_buffer(unsigned source, unsigned target, std::size_t bytes);

}  // namespace ringlet::view::detail
