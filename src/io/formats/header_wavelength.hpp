#pragma once

#include <optional>

#include "ringlet/io/frame_file.hpp"

namespace ringlet::io {

/// The beam's wavelength in metres, if the header of an image file records it beyond doubt.
std::optional<double> header_wavelength(const FrameFileInfo& info);

}  // namespace ringlet::io
