#include "view/gl/glfw.hpp"

#include <dlfcn.h>

#include "ringlet/view/error.hpp"

namespace ringlet::view::detail {

void* Glfw::find(const char* name) {
  void* library = dlopen("libglfw.so.3", RTLD_LAZY);
  void* address = library == nullptr ? nullptr : dlsym(library, name);
  if (address == nullptr) {
    throw GraphicsError("a window needs libglfw.so.3, of version 3.3 or newer; install libglfw3");
  }
  return address;
}

const Glfw& glfw() {
  static const Glfw functions;
  return functions;
}

}  // namespace ringlet::view::detail
