#pragma once

#include <cstdint>
#include <vector>

#include "ringlet/compute/opencl.hpp"

// All that sharing needs from a window system. WGL or CGL would be one more Api here.

namespace ringlet::view::detail {

/// An OpenGL context as its window system names it.
struct NativeContext {
  enum class Api { none, glx, egl };
  Api api = Api::none;
  void* display = nullptr;
  void* context = nullptr;
  std::uintptr_t drawable = 0;
};

/// The calling thread's context. It loads no library, so it is safe where there is no OpenGL.
NativeContext current_native_context();

/// False for no context, and for one that is current although it was destroyed, as eglTerminate
/// leaves it. libepoxy would end the process in such a one.
bool is_alive(const NativeContext& native);

/// Releases the thread's context, of whichever Api, and makes `native` current unless it is none.
void make_current(const NativeContext& native);

/// What clCreateContext needs to share with `native`, with the closing 0.
std::vector<cl_context_properties> sharing_properties(const NativeContext& native,
                                                      cl_platform_id platform);

/// "GLX" or "EGL".
const char* api_name(const NativeContext& native);

/// Throws GraphicsError if libepoxy would find no OpenGL, for which it ends the process.
void require_gl_library();

}  // namespace ringlet::view::detail
