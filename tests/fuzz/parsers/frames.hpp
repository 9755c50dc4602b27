#pragma once

#include <string>

namespace ringlet::fuzz {

/// Asks a file of frames for all that the program may ask.
void read_frames(const std::string& input);

}  // namespace ringlet::fuzz
