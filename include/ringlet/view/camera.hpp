#pragma once

#include <array>

namespace ringlet::view {

/// A box along the axes, from its lowest corner to its highest.
struct Box {
  std::array<double, 3> low{};
  std::array<double, 3> high{};
};

/// Looks at `target` with z up. Angles are in degrees.
struct Camera {
  std::array<double, 3> target{};
  double span = 2;            ///< The picture's height at the target, in the data's units.
  double azimuth = -60;       ///< Of the eye, from the x axis towards y.
  double elevation = 20;      ///< Of the eye, above the xy plane: from -90 to 90.
  double field_of_view = 30;  ///< From the picture's bottom to its top.
  bool flat = false;          ///< Shows x to the right and y up, and ignores z and the angles.
};

}  // namespace ringlet::view
