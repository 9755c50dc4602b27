#define EGL_NO_X11
#include <epoxy/egl.h>

#include <array>
#include <vector>

#include "view/gl/surface.hpp"

namespace ringlet::view::detail {
namespace {

/// The displays that need no window system: each card, then Mesa's own choice.
std::vector<EGLDisplay> list_displays() {
  const auto offered = [](const char* extension) {
    const char* all = eglQueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS);
    return all != nullptr && epoxy_extension_in_string(all, extension);
  };
  std::vector<EGLDisplay> displays;
  if (offered("EGL_EXT_platform_device")) {
    std::array<EGLDeviceEXT, 32> devices{};
    EGLint count = 0;
    eglQueryDevicesEXT(devices.size(), devices.data(), &count);
    for (EGLint i = 0; i < count; ++i) {
      displays.push_back(eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, devices.at(i), nullptr));
    }
  }
  if (offered("EGL_MESA_platform_surfaceless")) {
    displays.push_back(eglGetPlatformDisplayEXT(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr));
  }
  return displays;
}

EGLContext create_context(EGLDisplay display) {
  constexpr std::array<EGLint, 5> wanted{EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
                                         EGL_OPENGL_BIT, EGL_NONE};
  constexpr std::array<EGLint, 5> version{EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION,
                                          3, EGL_NONE};
  EGLConfig config = nullptr;
  EGLint count = 0;
  const bool ready = eglInitialize(display, nullptr, nullptr) && eglBindAPI(EGL_OPENGL_API) &&
                     eglChooseConfig(display, wanted.data(), &config, 1, &count) && count == 1;
  return ready ? eglCreateContext(display, config, EGL_NO_CONTEXT, version.data()) : EGL_NO_CONTEXT;
}

class EglSurface final : public Surface {
 public:
  EglSurface(EGLDisplay display, EGLContext context) : display_(display), context_(context) {}

  // The display is not terminated, since other contexts of the process are on it too.
  // NOLINTNEXTLINE(*-exception-escape): releasing a context does not throw.
  ~EglSurface() override {
    if (eglGetCurrentContext() == context_) make_current({});
    eglDestroyContext(display_, context_);
  }

  NativeContext native() const override { return {NativeContext::Api::egl, display_, context_}; }

 private:
  EGLDisplay display_;
  EGLContext context_;
};

}  // namespace

std::unique_ptr<Surface> open_egl_surface() {
  if (!epoxy_has_egl()) {
    throw GraphicsError("drawing without a display needs libEGL.so.1; install libegl1");
  }
  for (EGLDisplay display : list_displays()) {
    EGLContext context = create_context(display);
    if (context == EGL_NO_CONTEXT) continue;
    auto surface = std::make_unique<EglSurface>(display, context);
    if (eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context)) return surface;
  }
  throw GraphicsError(
      "no EGL driver offers OpenGL 3.3 without a display; install your card's, or libegl-mesa0 "
      "and libgl1-mesa-dri");
}

}  // namespace ringlet::view::detail
