#pragma once

#include <cstddef>
#include <optional>

#include "io/formats/input_file.hpp"
#include "ringlet/core/dtype.hpp"

namespace ringlet::io {

/// Whether the pixels from `offset` on are uint16, int32 or float32, judged by the two halves of
/// their 32-bit words. Nothing if those leave it open.
std::optional<DType> guess_ge_pixel_type(const Content& content, std::size_t offset);

}  // namespace ringlet::io
