#pragma once

#include <string>

#include "io/frame_reader.hpp"
#include "ringlet/xray/geometry.hpp"

namespace ringlet::xray {

/// The geometry that the frame file `name` states. Azimuths follow the stored frame, as with a
/// calibration of orientation 3. Throws FileError, asking for a PONI file, if it is incomplete.
Geometry geometry_of(const std::string& name, const io::FrameFileInfo& info,
                     const io::Instrument& instrument);

}  // namespace ringlet::xray
