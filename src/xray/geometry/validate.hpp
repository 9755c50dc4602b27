#pragma once

#include "ringlet/xray/geometry.hpp"

namespace ringlet::xray {

/// Throws ArgumentError unless every number is finite, the distance, pixel sizes and wavelength
/// are positive, and the wavelength can be in metres. The shape and wavelength may be unknown.
void validate(const Geometry& geometry);

}  // namespace ringlet::xray
