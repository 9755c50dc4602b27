#pragma once

#include <memory>
#include <span>

#include "ringlet/core/pixel_info.hpp"
#include "ringlet/io/frame_file.hpp"

namespace ringlet::io {

/// What a file says about its pixels' values, without any image. It reads nothing.
PixelInfo value_info(const FrameFile& file);

/// All that holds for every frame of a file. What is wrong with an image is recorded, not thrown.
PixelInfo read_pixel_info(const FrameFile& file);

/// The masks that these frames have of their own, or null if none has one.
std::shared_ptr<const Frames> read_frame_masks(const FrameFile& file,
                                               std::span<const std::size_t> frames);

}  // namespace ringlet::io
