#pragma once

#include <map>
#include <span>

#include "ringlet/view/viewer.hpp"
#include "view/draw/checks.hpp"
#include "view/draw/projection.hpp"
#include "view/gl/shader.hpp"

namespace ringlet::view::detail {

/// Draws points, spheres and lines into the bound target.
class Painter {
 public:
  /// Along each side of a pixel. The target is that much larger than the picture.
  static constexpr int samples = 2;

  explicit Painter(std::shared_ptr<GlContext> gl);

  void paint(std::span<const Drawable> drawables, const std::optional<Box>& box,
             const Colour& box_colour, const Projection& projection, Size target);

 private:
  /// Compiles a program at its first use, and gives it the projection.
  const Shader& use(const char* source, Element positions);

  void paint(const Points& points);
  void paint(const Spheres& spheres);
  void paint(const LineStrip& strip);
  void paint(const Trails& trails);
  void paint(const Box& box, const Colour& colour);
  const Shader& use_segments(Element positions, double width, bool round_ends);

  std::shared_ptr<GlContext> gl_;
  std::map<const char*, Shader> shaders_;
  GlObject colour_map_;
  GlObject box_edges_;
  Projection projection_{};
  Size target_;
};

}  // namespace ringlet::view::detail
