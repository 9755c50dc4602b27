#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/frame_reader.hpp"

namespace ringlet::io {

/// The frames of several modules' files, each at its translation in the smallest frame that holds
/// them all. Rows keep their stored order, and the gaps hold 0.
std::unique_ptr<FrameReader> open_modules(const std::vector<std::string>& inputs);

}  // namespace ringlet::io
