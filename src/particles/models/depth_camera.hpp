#pragma once

#include "particles/run/start.hpp"

namespace ringlet::particles::detail {

/// The options that say where a pixel's point lies, as the rows of depth.cl.
struct DepthCamera {
  /// A scene brings its own intrinsics.
  DepthCamera(Start& start, std::size_t images, bool has_colours,
              const std::vector<double>& of_scene);

  std::vector<double> rows;
  std::size_t poses = 1;
  bool is_pinhole;    ///< Then the first matrix gives a pixel's ray, for its value to stretch.
  bool is_projected;  ///< Whether the colours have a camera of their own.
};

}  // namespace ringlet::particles::detail
