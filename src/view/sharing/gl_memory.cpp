#include "view/sharing/gl_memory.hpp"

#include <epoxy/gl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "compute/platforms.hpp"
#include "ringlet/view/error.hpp"
#include "view/gl/buffer.hpp"

// After opencl.hpp, which sets the version.
#include <CL/cl_gl.h>

namespace ringlet::view::detail {
namespace {

using compute::detail::check;
using compute::detail::create;

// PoCL accepts a context for sharing, and then ends the process in clCreateFromGLBuffer. NVIDIA's
// data-centre cards share without listing the extension.
void require_extension(const compute::Device& device, const GlContext& gl) {
  const bool unlisted = device.vendor.starts_with("NVIDIA") && is_named_as_renderer(device, gl);
  if (!unlisted && !device.has_extension("cl_khr_gl_sharing")) {
    throw GraphicsError("the device lacks cl_khr_gl_sharing");
  }
}

bool is_made_for(const compute::Context& context, const GlContext& gl) {
  std::size_t bytes = 0;
  check(clGetContextInfo(context.handle(), CL_CONTEXT_PROPERTIES, 0, nullptr, &bytes),
        "query a context");
  if (bytes == 0) return false;
  std::vector<cl_context_properties> list(bytes / sizeof(cl_context_properties));
  check(clGetContextInfo(context.handle(), CL_CONTEXT_PROPERTIES, bytes, list.data(), nullptr),
        "query a context");
  for (std::size_t i = 0; i + 1 < list.size(); i += 2) {
    if (list[i] != CL_GL_CONTEXT_KHR) continue;
    return list[i + 1] == reinterpret_cast<cl_context_properties>(gl.native().context);
  }
  return false;
}

}  // namespace

bool is_named_as_renderer(const compute::Device& device, const GlContext& gl) {
  return gl.renderer().find(device.name) != std::string::npos;
}

compute::Context open_sharing_context(const compute::Device& device, const GlContext& gl) {
  require_extension(device, gl);
  const auto platform =
      compute::detail::query<cl_platform_id>(clGetDeviceInfo, device.handle, CL_DEVICE_PLATFORM);
  const auto properties = sharing_properties(gl.native(), platform);

  // With several cards a driver may share with any, by copying behind the scenes.
  const auto ask = reinterpret_cast<decltype(&clGetGLContextInfoKHR)>(
      clGetExtensionFunctionAddressForPlatform(platform, "clGetGLContextInfoKHR"));
  cl_device_id driving = nullptr;
  if (ask != nullptr &&
      ask(properties.data(), CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR, sizeof(cl_device_id), &driving,
          nullptr) == CL_SUCCESS &&
      driving != nullptr && driving != device.handle) {
    throw GraphicsError("the device does not drive this OpenGL context");
  }
  const auto context = compute::detail::create_context(
      fmt::format("share with this {} context", api_name(gl.native())), properties.data(),
      device.handle);
  return compute::Context::adopt(context.get(), device.handle);
}

void prove_sharing(const compute::Queue& queue, const std::shared_ptr<GlContext>& gl) {
  require_extension(queue.device(), *gl);
  if (!is_made_for(queue.context(), *gl)) {
    throw GraphicsError("the queue's context was not made for this OpenGL context");
  }
  using Numbers = std::array<cl_uint, 64>;
  Numbers out{};
  Numbers back{};
  std::iota(out.begin(), out.end(), 0x12345678U);
  std::iota(back.begin(), back.end(), 0x9abcdef0U);
  const GlObject probe = make_gl_buffer(gl, sizeof(Numbers));
  write_gl_buffer(probe.id(), sizeof(Numbers),
                  [&](std::span<std::byte> to) { std::memcpy(to.data(), out.data(), to.size()); });

  const auto memory = share_gl_buffer(queue.context(), probe.id()).reinterpret<cl_uint>();
  const std::array handles{memory.handle()};
  Numbers seen_by_cl{};
  acquire_from_gl(queue, handles);
  queue.read(memory, seen_by_cl);
  queue.write(memory, back);
  release_to_gl(queue, handles);

  Numbers seen_by_gl{};
  read_gl_buffer(probe.id(), sizeof(Numbers), [&](std::span<const std::byte> from) {
    std::memcpy(seen_by_gl.data(), from.data(), from.size());
  });
  if (seen_by_cl != out || seen_by_gl != back) {
    throw GraphicsError("a round trip through a shared buffer gave wrong numbers");
  }
}

compute::Buffer<std::byte> share_gl_buffer(const compute::Context& context, unsigned id) {
  glFinish();
  const auto memory = create(fmt::format("share OpenGL buffer {}", id), clCreateFromGLBuffer,
                             context.handle(), cl_mem_flags{CL_MEM_READ_WRITE}, id);
  return compute::Buffer<std::byte>::adopt(context, memory.get());
}

void acquire_from_gl(const compute::Queue& queue, std::span<const cl_mem> buffers) {
  if (buffers.empty()) return;
  glFinish();
  check(clEnqueueAcquireGLObjects(queue.handle(), static_cast<cl_uint>(buffers.size()),
                                  buffers.data(), 0, nullptr, nullptr),
        "acquire buffers from OpenGL");
}

void release_to_gl(const compute::Queue& queue, std::span<const cl_mem> buffers) {
  if (!buffers.empty()) {
    check(clEnqueueReleaseGLObjects(queue.handle(), static_cast<cl_uint>(buffers.size()),
                                    buffers.data(), 0, nullptr, nullptr),
          "release buffers to OpenGL");
  }
  queue.finish();
}

}  // namespace ringlet::view::detail
