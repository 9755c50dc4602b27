#pragma once

#include <string>

#include "ringlet/core/frames.hpp"

namespace ringlet::io {

/// How light each pixel of a PNG is on a white ground, as uint8, with the top row first. Throws
/// FileError.
Frames read_picture(const std::string& path);

}  // namespace ringlet::io
