#pragma once

#include <string>
#include <vector>

#include "ringlet/core/frames.hpp"

namespace ringlet::particles {

/// One image or a sequence. Give either files and folders, or frames, which are copied.
struct Images {
  std::vector<std::string> files;
  FrameView frames;
};

}  // namespace ringlet::particles
