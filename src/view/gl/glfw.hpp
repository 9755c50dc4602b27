#pragma once

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>

namespace ringlet::view::detail {

/// The functions of the system's GLFW. It is not linked, for a wheel would then carry it with an
/// Xlib of its own, whose connections the system's OpenGL cannot use.
class Glfw {
  static void* find(const char* name);

 public:
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define RINGLET_GLFW(name) \
  decltype(&glfw##name) name = reinterpret_cast<decltype(&glfw##name)>(find("glfw" #name))
  // NOLINTEND(bugprone-macro-parentheses)
  RINGLET_GLFW(CreateWindow);
  RINGLET_GLFW(DefaultWindowHints);
  RINGLET_GLFW(DestroyWindow);
  RINGLET_GLFW(GetCursorPos);
  RINGLET_GLFW(GetError);
  RINGLET_GLFW(GetFramebufferSize);
  RINGLET_GLFW(GetKeyName);
  RINGLET_GLFW(GetMouseButton);
  RINGLET_GLFW(GetWindowSize);
  RINGLET_GLFW(GetWindowUserPointer);
  RINGLET_GLFW(HideWindow);
  RINGLET_GLFW(Init);
  RINGLET_GLFW(MakeContextCurrent);
  RINGLET_GLFW(PollEvents);
  RINGLET_GLFW(SetCursorPosCallback);
  RINGLET_GLFW(SetKeyCallback);
  RINGLET_GLFW(SetScrollCallback);
  RINGLET_GLFW(SetWindowCloseCallback);
  RINGLET_GLFW(SetWindowUserPointer);
  RINGLET_GLFW(SwapBuffers);
  RINGLET_GLFW(SwapInterval);
  RINGLET_GLFW(WaitEventsTimeout);
  RINGLET_GLFW(WindowHint);
#undef RINGLET_GLFW
};

/// Loads the library at the first call. Throws GraphicsError if it is absent.
const Glfw& glfw();

}  // namespace ringlet::view::detail
