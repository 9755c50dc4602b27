#include "io/plot/colour_map.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace ringlet::io {

// Lightness rises evenly in Ottosson's Oklab space, so equal steps look equal, also in grey.
std::uint32_t colour_at(double fraction) {
  constexpr std::array chromas{0.09, 0.11, 0.115, 0.15, 0.17};
  constexpr std::array hues{290.0, 262.0, 205.0, 148.0, 103.0};
  const double position = std::clamp(fraction, 0.0, 1.0) * 4;
  const std::size_t i = std::min<std::size_t>(static_cast<std::size_t>(position), 3);
  const double part = position - static_cast<double>(i);
  const double lightness = std::lerp(0.22, 0.93, position / 4);
  const double chroma = std::lerp(chromas.at(i), chromas.at(i + 1), part);
  const double hue = std::lerp(hues.at(i), hues.at(i + 1), part) * std::numbers::pi / 180;
  const double a = chroma * std::cos(hue);
  const double b = chroma * std::sin(hue);
  const double l = std::pow(lightness + 0.39634 * a + 0.21580 * b, 3);
  const double m = std::pow(lightness - 0.10556 * a - 0.06385 * b, 3);
  const double s = std::pow(lightness - 0.08948 * a - 1.29149 * b, 3);
  const auto srgb = [](double linear) {
    const double coded =
        linear < 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
    return static_cast<std::uint32_t>(std::lround(255 * std::clamp(coded, 0.0, 1.0)));
  };
  return srgb(4.07674 * l - 3.30771 * m + 0.23097 * s) << 16U |
         srgb(-1.26844 * l + 2.60976 * m - 0.34132 * s) << 8U |
         srgb(-0.00420 * l - 0.70342 * m + 1.70761 * s);
}

}  // namespace ringlet::io
