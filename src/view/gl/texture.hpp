#pragma once

#include <algorithm>
#include <vector>

#include "view/gl/context.hpp"
#include "view/gl/surface.hpp"

namespace ringlet::view::detail {

/// A texture of an internal `format`, from Cairo's 32-bit pixels if there are any. It stays bound.
GlObject make_texture(const std::shared_ptr<GlContext>& context, Size size, unsigned format,
                      const void* pixels = nullptr);

/// OpenGL's pictures start with the bottom row, and all others with the top.
template <class T>
void flip_rows(std::vector<T>& values, std::size_t rows) {
  const auto row = [&](std::size_t y) { return values.data() + values.size() / rows * y; };
  for (std::size_t y = 0; y < rows / 2; ++y)
    std::swap_ranges(row(y), row(y + 1), row(rows - 1 - y));
}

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
