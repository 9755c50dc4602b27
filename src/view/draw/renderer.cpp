#include "view/draw/renderer.hpp"

#include <epoxy/gl.h>
#include <fmt/core.h>

#include <set>

namespace ringlet::view::detail {
namespace {

std::string paste_source(int samples) {
  return fmt::format("const int samples = {};\n{}", samples,
#include "paste.glsl.inc"
  );
}

GlObject make_vertex_array(const std::shared_ptr<GlContext>& gl) {
  GLuint id = 0;
  glGenVertexArrays(1, &id);
  return {gl, [](unsigned name) { glDeleteVertexArrays(1, &name); }, id};
}

void fill_rectangle(const Shader& shader, unsigned texture, int left, int bottom, Size size) {
  shader.use();
  shader.set("origin", left, bottom);
  glViewport(left, bottom, size.width, size.height);
  glBindTexture(GL_TEXTURE_2D, texture);
  glDrawArrays(GL_TRIANGLES, 0, 3);
}

}  // namespace

Renderer::Renderer(const std::shared_ptr<GlContext>& gl, const Colour& background, Size size)
    : gl_(gl),
      background_(background),
      vertex_array_(make_vertex_array(gl)),
      painter_(gl),
      average_(gl, paste_source(Painter::samples)),
      copy_(gl, paste_source(1)) {
  Checks("set the background", *gl).colour(background);
  resize(size);
}

void Renderer::resize(Size size) {
  if (size == frame_.size()) return;
  // Floats, so that many faint points add up.
  samples_ = RenderTarget(gl_, {size.width * Painter::samples, size.height * Painter::samples},
                          GL_RGBA16F, true);
  frame_ = RenderTarget(gl_, size, GL_RGBA8, false);
  overlays_.clear();
}

void Renderer::render(std::span<const Drawable> drawables, const DrawOptions& options,
                      const Camera& camera, Size size) {
  const Projection projection = project(camera, size);
  // The caller may have used the context, and its errors are not this frame's.
  for (int i = 0; i < 8 && glGetError() != GL_NO_ERROR;) ++i;
  for (const GLenum state : {GL_SCISSOR_TEST, GL_CULL_FACE, GL_DITHER}) glDisable(state);
  glActiveTexture(GL_TEXTURE0);
  glBindVertexArray(vertex_array_.id());
  has_frame_ = has_frame_ && size == frame_.size();
  resize(size);

  samples_.bind();
  glDepthMask(GL_TRUE);
  glClearColor(background_.red, background_.green, background_.blue, 1);
  glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
  Colour box_colour = Lettering(size, background_).ink;
  box_colour.alpha = 0.4F;
  painter_.paint(drawables, options.box, box_colour, projection, samples_.size());

  frame_.bind();
  glDisable(GL_DEPTH_TEST);
  glDisable(GL_BLEND);
  fill_rectangle(average_, samples_.texture(), 0, 0, size);
  annotate(drawables, options.caption);
  if (const GLenum error = glGetError(); error != GL_NO_ERROR) {
    throw GraphicsError(
        fmt::format("{} failed to draw (OpenGL error {:#x})", gl_->renderer(), error));
  }
  has_frame_ = true;
}

void Renderer::annotate(std::span<const Drawable> drawables, const std::string& caption) {
  std::erase_if(overlays_, [](const auto& entry) { return !entry.second.used; });
  for (auto& entry : overlays_) entry.second.used = false;
  const Lettering lettering(frame_.size(), background_);
  if (!caption.empty()) {
    const Overlay& line =
        overlay("text " + caption, [&] { return text_panel(caption, lettering); });
    paste(line, 0, frame_.size().height - line.size.height);
  }
  int left = frame_.size().width;
  std::set<std::string> shown;
  for (const Drawable& drawable : drawables) {
    const auto* scale = std::visit(
        [](const auto& each) { return std::get_if<ColourScale>(&each.colour); }, drawable);
    if (scale == nullptr) continue;
    const std::string key = fmt::format("legend {} {} {}", scale->low, scale->high, scale->label);
    if (!shown.insert(key).second) continue;
    const Overlay& legend = overlay(key, [&] { return legend_panel(*scale, lettering); });
    left -= legend.size.width;
    paste(legend, left, 0);
  }
}

const Renderer::Overlay& Renderer::overlay(const std::string& key,
                                           const std::function<Panel()>& draw) {
  auto found = overlays_.find(key);
  if (found == overlays_.end()) {
    const Panel panel = draw();
    Overlay made{panel.size, make_texture(gl_, panel.size, GL_RGBA8, panel.pixels.data())};
    found = overlays_.emplace(key, std::move(made)).first;
  }
  found->second.used = true;
  return found->second;
}

void Renderer::paste(const Overlay& overlay, int left, int bottom) const {
  glEnable(GL_BLEND);
  glBlendFunc(GL_ONE, GL_ONE_MINUS_SRC_ALPHA);
  fill_rectangle(copy_, overlay.texture.id(), left, bottom, overlay.size);
}

void Renderer::show(const std::string& status) {
  const auto [width, height] = frame_.size();
  frame_.bind();
  glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
  glBlitFramebuffer(0, 0, width, height, 0, 0, width, height, GL_COLOR_BUFFER_BIT, GL_NEAREST);
  const auto draw = [&] { return text_panel(status, Lettering(frame_.size(), background_)); };
  paste(overlay("text " + status, draw), 0, 0);
}

Picture Renderer::read() const {
  if (!has_frame_) throw ArgumentError("there is no picture yet; draw one first");
  const auto [width, height] = frame_.size();
  Picture picture{static_cast<std::size_t>(width), static_cast<std::size_t>(height)};
  picture.rgb.resize(3 * picture.width * picture.height);
  frame_.bind();
  glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
  glPixelStorei(GL_PACK_ALIGNMENT, 1);
  glPixelStorei(GL_PACK_ROW_LENGTH, 0);
  glReadPixels(0, 0, width, height, GL_RGB, GL_UNSIGNED_BYTE, picture.rgb.data());
  flip_rows(picture.rgb, picture.height);
  return picture;
}

}  // namespace ringlet::view::detail
