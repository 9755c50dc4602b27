#pragma once

#include "view/gl/context.hpp"
#include "view/gl/surface.hpp"

namespace ringlet::view::detail {

/// A texture of an internal `format`, from Cairo's 32-bit pixels if there are any. It stays bound.
GlObject make_texture(const std::shared_ptr<GlContext>& context, Size size, unsigned format,
                      const void* pixels = nullptr);

/// A texture to draw into, with or without depth.
class RenderTarget {
 public:
  RenderTarget() = default;
  RenderTarget(const std::shared_ptr<GlContext>& context, Size size, unsigned format, bool depth);

  Size size() const { return size_; }
  unsigned texture() const { return colour_.id(); }

  /// For drawing and for reading.
  void bind() const;

 private:
  Size size_;
  GlObject colour_;
  GlObject depth_;
  GlObject framebuffer_;
};

}  // namespace ringlet::view::detail
