#pragma once

#include <array>
#include <vector>

#include "ringlet/view/viewer.hpp"

namespace ringlet::testing {

using Rgb = std::array<int, 3>;
enum Channel { red, green, blue };
constexpr view::Colour black{0, 0, 0};
constexpr view::Colour pure_red{1, 0, 0};
constexpr view::Colour pure_green{0, 1, 0};
constexpr view::Colour pure_blue{0, 0, 1};

inline Rgb pixel(const view::Picture& picture, std::size_t x, std::size_t y) {
  const std::size_t at = 3 * (y * picture.width + x);
  return {picture.rgb.at(at), picture.rgb.at(at + 1), picture.rgb.at(at + 2)};
}

/// The light of one channel, in fully lit pixels, and its centre from the top left corner.
struct Spot {
  double area = 0;
  double x = 0;
  double y = 0;
};

/// Of the rows above `bottom`.
inline Spot spot(const view::Picture& picture, Channel channel, std::size_t bottom = SIZE_MAX) {
  Spot sum;
  const std::uint8_t* value = picture.rgb.data() + channel;
  for (std::size_t y = 0; y < std::min(picture.height, bottom); ++y) {
    for (std::size_t x = 0; x < picture.width; ++x, value += 3) {
      sum.area += *value / 255.0;
      sum.x += *value / 255.0 * (static_cast<double>(x) + 0.5);
      sum.y += *value / 255.0 * (static_cast<double>(y) + 0.5);
    }
  }
  return {sum.area, sum.x / sum.area, sum.y / sum.area};
}

template <class T>
view::SharedBuffer<T> filled(const view::Interop& interop, const std::vector<T>& values) {
  view::SharedBuffer<T> buffer(interop, values.size());
  const view::Scope scope({buffer});
  interop.queue().write(scope[buffer], values);
  return buffer;
}

}  // namespace ringlet::testing

#define EXPECT_SPOT_AT(found, at_x, at_y) \
  EXPECT_NEAR((found).x, at_x, 0.3);      \
  EXPECT_NEAR((found).y, at_y, 0.3)
