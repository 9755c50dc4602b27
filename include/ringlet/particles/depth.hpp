#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ringlet/particles/images.hpp"
#include "ringlet/particles/simulation.hpp"

namespace ringlet::particles {

/// Matrices are given row by row. The camera looks along z, with x to the right and y down, and the
/// centre of the first pixel is (u, v) = (0, 0).
struct DepthOptions {
  Images depths;   ///< uint16, in place of Setup::input. 0 and 65535 are no measurement.
  Images colours;  ///< One for each depth image. Frames are uint8, with three columns a pixel.

  std::vector<double> intrinsics;  ///< fx, fy, cx and cy, or the camera's matrix of 3 × 3 or 4 × 4.
  std::optional<double> scale;     ///< The depth that a pixel's value of 1 stands for.

  /// In place of those two: 4 × 4, from (u, v, value, 1) to homogeneous camera coordinates.
  std::vector<double> unprojection;

  /// For colours from another camera: 3 × 4 or 4 × 4, from (x, y, z, 1) to (u w, v w, w).
  std::vector<double> colour_projection;

  std::vector<double> poses;  ///< 4 × 4, from camera to world: one, or one for each image.
  std::optional<std::pair<double, double>> limits;  ///< Of the depths that are kept.
};

/// A cloud of points for each depth image; step k shows image k, and Simulation::run starts over
/// after the last. A point's id is its pixel's, row by row. The scene is ball. With colours, there
/// is the attribute `colour`.
Simulation depth(const compute::Queue& queue, const Setup& setup = {},
                 const DepthOptions& options = {});

}  // namespace ringlet::particles
