#pragma once

#include <string>

#include "io/frame_reader.hpp"

namespace ringlet::xray {

/// Stands in for a half-written file: it is like `model`, but each frame fails with `cause`.
io::FrameFile absent_file(const std::string& name, io::FrameFile model,
                          const io::MissingFrameError& cause);

}  // namespace ringlet::xray
