#pragma once

#include <string>
#include <string_view>

#include "io/formats/input_file.hpp"
#include "ringlet/core/frames.hpp"

// Colours are bytes of red, green and blue on a white ground, and so take three columns a pixel.

namespace ringlet::io {

Frames decode_png_colours(const std::string& path, std::string_view bytes);
Frames decode_jpeg_colours(const std::string& path, std::string_view bytes);
Frames decode_tiff_colours(const InputFile& file);

/// The values as they are stored. Throws FileError unless the picture is grey with 16 bits.
Frames decode_png_values(const std::string& path, std::string_view bytes);

/// Throws FileError for a size with which a few kilobytes could ask for gigabytes.
Shape checked_picture_shape(const std::string& path, std::size_t width, std::size_t height);

}  // namespace ringlet::io
