#pragma once

#include <functional>
#include <map>
#include <string>

#include "view/draw/painter.hpp"
#include "view/draw/panels.hpp"
#include "view/gl/texture.hpp"

namespace ringlet::view::detail {

/// Makes whole frames off the screen: the drawables, averaged down, and then the text.
class Renderer {
 public:
  Renderer(const std::shared_ptr<GlContext>& gl, const Colour& background, Size size);

  void render(std::span<const Drawable> drawables, const DrawOptions& options, const Camera& camera,
              Size size);

  /// Copies the frame to the window, with `status` in its lower left corner.
  void show(const std::string& status);

  Picture read() const;

 private:
  struct Overlay {
    Size size;
    GlObject texture;
    bool used = false;
  };

  void resize(Size size);
  void annotate(std::span<const Drawable> drawables, const std::string& caption);

  /// The texture of a panel, which is drawn again only if the last frame had none of this `key`.
  const Overlay& overlay(const std::string& key, const std::function<Panel()>& draw);
  void paste(const Overlay& overlay, int left, int bottom) const;

  std::shared_ptr<GlContext> gl_;
  Colour background_;
  GlObject vertex_array_;
  Painter painter_;
  Shader average_;
  Shader copy_;
  RenderTarget samples_;
  RenderTarget frame_;
  std::map<std::string, Overlay> overlays_;
  bool has_frame_ = false;
};

}  // namespace ringlet::view::detail
