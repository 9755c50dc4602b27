#include "view/gl/platform.hpp"

#include <CL/cl_gl.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <atomic>
#include <initializer_list>

#include "ringlet/view/error.hpp"

namespace ringlet::view::detail {
namespace {

using Api = NativeContext::Api;

/// A library that other code may load at any time. Until it has, no context of its kind exists.
class Library {
 public:
  constexpr Library(const char* name, const char* older_name) : names_{name, older_name} {}

  /// Calls a function, or gives zero while the library is not loaded.
  template <class Result, class... Arguments>
  Result call(const char* function, Arguments... arguments) {
    for (const char* name : names_) {
      if (handle_ == nullptr) handle_ = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    }
    void* address = handle_ == nullptr ? nullptr : dlsym(handle_, function);
    if (address == nullptr) return {};
    return reinterpret_cast<Result (*)(Arguments...)>(address)(arguments...);
  }

 private:
  const char* names_[2];
  std::atomic<void*> handle_ = nullptr;
};

Library glx("libGLX.so.0", "libGL.so.1");
Library egl("libEGL.so.1", "libEGL.so");

bool bind(const NativeContext& native) {
  if (native.api == Api::glx) {
    return glx.call<int>("glXMakeCurrent", native.display, native.drawable, native.context) != 0;
  }
  return egl.call<unsigned>("eglMakeCurrent", native.display, native.drawable, native.drawable,
                            native.context) != 0;
}

}  // namespace

NativeContext current_native_context() {
  if (void* context = glx.call<void*>("glXGetCurrentContext")) {
    return {Api::glx, glx.call<void*>("glXGetCurrentDisplay"), context,
            glx.call<std::uintptr_t>("glXGetCurrentDrawable")};
  }
  if (void* context = egl.call<void*>("eglGetCurrentContext")) {
    constexpr int egl_draw = 0x3059;
    return {Api::egl, egl.call<void*>("eglGetCurrentDisplay"), context,
            egl.call<std::uintptr_t>("eglGetCurrentSurface", egl_draw)};
  }
  return {};
}

bool is_alive(const NativeContext& native) {
  if (native.api != Api::egl) return native.api != Api::none;
  constexpr int egl_context_client_type = 0x3097;
  int type = 0;
  return egl.call<unsigned>("eglQueryContext", native.display, native.context,
                            egl_context_client_type, &type) != 0;
}

void make_current(const NativeContext& native) {
  const NativeContext before = current_native_context();
  if (before.context == native.context) return;
  if (before.api != Api::none) bind({before.api, before.display});
  if (native.api != Api::none && !bind(native)) {
    throw GraphicsError(fmt::format("cannot make the {} context current", api_name(native)));
  }
}

std::vector<cl_context_properties> sharing_properties(const NativeContext& native,
                                                      cl_platform_id platform) {
  const auto value = [](void* handle) { return reinterpret_cast<cl_context_properties>(handle); };
  const cl_context_properties display =
      native.api == Api::glx ? CL_GLX_DISPLAY_KHR : CL_EGL_DISPLAY_KHR;
  return {CL_GL_CONTEXT_KHR,   value(native.context), display, value(native.display),
          CL_CONTEXT_PLATFORM, value(platform),       0};
}

const char* api_name(const NativeContext& native) {
  return native.api == Api::glx ? "GLX" : "EGL";
}

void require_gl_library() {
  for (const char* name : {"libGL.so.1", "libOpenGL.so.0"}) {
    if (dlopen(name, RTLD_LAZY) != nullptr) return;
  }
  throw GraphicsError(
      "OpenGL is not installed: neither libGL.so.1 nor libOpenGL.so.0 can be loaded; install "
      "libgl1, libegl1 and a driver, such as libgl1-mesa-dri");
}

}  // namespace ringlet::view::detail
