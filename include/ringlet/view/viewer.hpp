#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ringlet/view/camera.hpp"
#include "ringlet/view/drawables.hpp"

namespace ringlet::view {

struct ViewerOptions {
  std::size_t width = 1280;  ///< In pixels.
  std::size_t height = 720;
  std::string title = "Ringlet";
  bool headless = false;  ///< Shows no window, and needs no display.
  Colour background{0.04F, 0.045F, 0.06F};
  InteropOptions interop;
};

struct DrawOptions {
  std::optional<Box> box;  ///< Drawn as its edges.
  std::string caption;     ///< One line at the top.
};

/// What the user has asked for. `step` and `reset` are reported once for each press.
struct Controls {
  bool closed = false;
  bool paused = false;
  bool step = false;  ///< Advance once, although paused.
  bool reset = false;
};

/// Red, green and blue bytes for each pixel, with the top row first.
struct Picture {
  std::size_t width = 0;
  std::size_t height = 0;
  std::vector<std::uint8_t> rgb;
};

/// Draws shared buffers, in a window or headless. It has an OpenGL context of its own, which its
/// constructor and its calls make current, and which lives until its last buffer is gone. Only the
/// thread that made it may use it, and any may destroy it.
class Viewer {
 public:
  explicit Viewer(const ViewerOptions& options = {});
  Viewer(Viewer&& other) noexcept;
  Viewer& operator=(Viewer&& other) noexcept;
  ~Viewer();

  const Interop& interop() const;
  bool is_headless() const;

  /// For acquiring buffers after another context has been current.
  void make_current() const;

  /// The mouse changes it during poll().
  Camera& camera();
  const Camera& camera() const;

  /// Sets the camera's target and span so that `box` fills the picture. Set `flat` and the angles
  /// first.
  void fit(const Box& box);

  /// Draws one frame and shows it. The buffers may be of any Interop on this viewer's context.
  void draw(const std::vector<Drawable>& drawables, const DrawOptions& options = {});

  /// Handles the mouse and the keys. While paused, it waits a moment for them.
  Controls poll();
  void set_paused(bool paused);

  /// The last frame, without the frame rate.
  Picture pixels() const;

  /// Writes pixels(). A file that exists is a FileError, unless `overwrite` is set.
  void save_png(const std::string& path, bool overwrite = false) const;

 private:
  struct State;
  State& state() const;
  std::unique_ptr<State> state_;
};

/// The name of one picture of a sequence: "x.png" and 7 give "x_0007.png".
std::string numbered_path(const std::string& path, std::size_t number);

}  // namespace ringlet::view
