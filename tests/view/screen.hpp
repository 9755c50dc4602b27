#pragma once

#include <string>

#include "ringlet/view/viewer.hpp"

namespace ringlet::testing {

/// Starts this process's own Xvfb, once, and sets DISPLAY to it.
void start_screen();

/// Works a window on that screen as a user would, through the X server.
class User {
 public:
  enum Button { left = 1, right = 3, wheel_up = 4, wheel_down = 5 };

  /// Finds the window of that title, and puts the pointer in its middle.
  explicit User(const std::string& title);

  static bool sees(const std::string& title);

  /// A key by X's name for it: "space".
  void press(const char* key) const;
  void click(Button button) const;
  void drag(Button button, int dx, int dy) const;
  void resize(unsigned width, unsigned height) const;

  /// As the button on its frame does.
  void close() const;

  /// What the screen shows in the window.
  view::Picture look() const;

 private:
  unsigned long window_;
};

}  // namespace ringlet::testing
