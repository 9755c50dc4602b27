#pragma once

#include <span>

#include "ringlet/compute/queue.hpp"
#include "view/gl/context.hpp"

// The calls of cl_khr_gl_sharing. All need the OpenGL context to be current.

namespace ringlet::view::detail {

/// Whether `gl` is drawn by a card of this device's model.
bool is_named_as_renderer(const compute::Device& device, const GlContext& gl);

/// A context on `device` that is made to share with `gl`. Throws DeviceError with the obstacle.
compute::Context open_sharing_context(const compute::Device& device, const GlContext& gl);

/// Sends numbers from OpenGL to OpenCL and back. Throws DeviceError with the obstacle.
void prove_sharing(const compute::Queue& queue, const std::shared_ptr<GlContext>& gl);

/// OpenCL's view of an OpenGL buffer. Only for a context that has passed prove_sharing().
compute::Buffer<std::byte> share_gl_buffer(const compute::Context& context, unsigned id);

/// Each waits for the side that had the buffers.
void acquire_from_gl(const compute::Queue& queue, std::span<const cl_mem> buffers);
void release_to_gl(const compute::Queue& queue, std::span<const cl_mem> buffers);

}  // namespace ringlet::view::detail
