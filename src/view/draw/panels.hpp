#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ringlet/view/drawables.hpp"
#include "view/gl/surface.hpp"

namespace ringlet::view::detail {

/// A small picture to lay over a frame: premultiplied 0xAARRGGBB, with the bottom row first.
struct Panel {
  Size size;
  std::vector<std::uint32_t> pixels;
};

/// How text looks in a picture.
struct Lettering {
  Lettering(Size picture, const Colour& ground);

  Size picture;
  double size;  ///< Of the letters, in pixels.
  Colour ground;
  Colour ink;
};

/// One line, cut off at the picture's width.
Panel text_panel(const std::string& text, const Lettering& lettering);

/// An upright bar of the scale's colours, with ticks and its label.
Panel legend_panel(const ColourScale& scale, const Lettering& lettering);

}  // namespace ringlet::view::detail
