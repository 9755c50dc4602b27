#include "screen.hpp"

#include <X11/Xlib.h>
#include <X11/Xutil.h>
#include <X11/extensions/XTest.h>
#include <spawn.h>
#include <unistd.h>

#include <cstdlib>
#include <span>
#include <stdexcept>

namespace ringlet::testing {
namespace {

/// The server ends with its last client, so the connection is held until the process ends.
Display* start_server() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("cannot make a pipe");
  const std::string descriptor = std::to_string(ends[1]);
  const auto words =
      std::to_array<const char*>({"Xvfb", "-displayfd", descriptor.c_str(), "-screen", "0",
                                  "800x600x24", "-nolisten", "tcp", "-terminate", nullptr});
  pid_t server = 0;
  posix_spawnp(&server, words[0], nullptr, nullptr, const_cast<char**>(words.data()), environ);
  ::close(ends[1]);
  std::string name = ":";
  for (char digit = 0; read(ends[0], &digit, 1) == 1 && digit != '\n';) name += digit;
  ::close(ends[0]);
  Display* display = name.size() > 1 ? XOpenDisplay(name.c_str()) : nullptr;
  if (display == nullptr) throw std::runtime_error("cannot start Xvfb");
  setenv("DISPLAY", name.c_str(), 1);
  return display;
}

Display* display() {
  static Display* const only = start_server();
  return only;
}

XWindowAttributes attributes_of(Window window) {
  XWindowAttributes attributes{};
  XGetWindowAttributes(display(), window, &attributes);
  return attributes;
}

Window find_window(const std::string& title) {
  Window root = DefaultRootWindow(display());
  Window parent = 0;
  Window* children = nullptr;
  unsigned count = 0;
  XQueryTree(display(), root, &root, &parent, &children, &count);
  Window found = 0;
  for (const Window child : std::span(children, count)) {
    char* name = nullptr;
    if (attributes_of(child).map_state != IsViewable) continue;
    if (XFetchName(display(), child, &name) != 0 && title == name) found = child;
    XFree(name);
  }
  XFree(children);
  return found;
}

}  // namespace

void start_screen() {
  display();
}

bool User::sees(const std::string& title) {
  return find_window(title) != 0;
}

User::User(const std::string& title) : window_(find_window(title)) {
  if (window_ == 0) throw std::runtime_error("there is no window called " + title);
  const XWindowAttributes place = attributes_of(window_);
  XTestFakeMotionEvent(display(), 0, place.x + place.width / 2, place.y + place.height / 2, 0);
  XSetInputFocus(display(), window_, RevertToParent, CurrentTime);
  XSync(display(), False);
}

void User::press(const char* key) const {
  const KeyCode code = XKeysymToKeycode(display(), XStringToKeysym(key));
  // GLFW takes a key that comes again within 20 ms for one that is held.
  XTestFakeKeyEvent(display(), code, True, 25);
  XTestFakeKeyEvent(display(), code, False, 0);
  XSync(display(), False);
}

void User::click(Button button) const {
  drag(button, 0, 0);
}

void User::drag(Button button, int dx, int dy) const {
  XTestFakeButtonEvent(display(), button, True, 0);
  XTestFakeRelativeMotionEvent(display(), dx, dy, 0);
  XTestFakeButtonEvent(display(), button, False, 0);
  XTestFakeRelativeMotionEvent(display(), -dx, -dy, 0);
  XSync(display(), False);
}

void User::resize(unsigned width, unsigned height) const {
  XResizeWindow(display(), window_, width, height);
  XSync(display(), False);
}

void User::close() const {
  XEvent event{};
  event.xclient = {.type = ClientMessage,
                   .window = window_,
                   .message_type = XInternAtom(display(), "WM_PROTOCOLS", False),
                   .format = 32};
  event.xclient.data.l[0] = static_cast<long>(XInternAtom(display(), "WM_DELETE_WINDOW", False));
  XSendEvent(display(), window_, False, NoEventMask, &event);
  XSync(display(), False);
}

view::Picture User::look() const {
  const XWindowAttributes place = attributes_of(window_);
  XImage* image =
      XGetImage(display(), window_, 0, 0, place.width, place.height, AllPlanes, ZPixmap);
  view::Picture picture{static_cast<std::size_t>(place.width),
                        static_cast<std::size_t>(place.height)};
  for (int y = 0; y < place.height; ++y) {
    for (int x = 0; x < place.width; ++x) {
      for (const int shift : {16, 8, 0})
        picture.rgb.push_back(XGetPixel(image, x, y) >> shift & 255);
    }
  }
  XDestroyImage(image);
  return picture;
}

}  // namespace ringlet::testing
