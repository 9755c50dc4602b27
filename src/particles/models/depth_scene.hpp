#pragma once

#include <vector>

#include "ringlet/core/frames.hpp"

namespace ringlet::particles::detail {

/// A ball that rolls before a wall, in about so many pixels.
struct DepthScene {
  explicit DepthScene(std::size_t pixels);

  Frames depths;
  Frames colours;
  std::vector<double> intrinsics;
};

}  // namespace ringlet::particles::detail
