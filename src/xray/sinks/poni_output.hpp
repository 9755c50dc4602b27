#pragma once

#include <string>

#include "ringlet/xray/geometry.hpp"

namespace ringlet::xray {

/// Writes a PONI file. One that is there already stays at its top, as comments; any other file of
/// that name is a FileError.
void save_poni(const std::string& path, const Geometry& geometry);

}  // namespace ringlet::xray
