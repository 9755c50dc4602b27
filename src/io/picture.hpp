#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "io/output_file.hpp"
#include "ringlet/core/frames.hpp"

namespace ringlet::io {

/// How light each pixel of a PNG is on a white ground, as uint8, with the top row first. Throws
/// FileError.
Frames read_picture(const std::string& path);

/// Writes red, green and blue bytes, with the top row first, as a PNG. The caller commits the file.
void write_picture(OutputFile& file, Shape shape, std::span<const std::uint8_t> rgb);

}  // namespace ringlet::io
