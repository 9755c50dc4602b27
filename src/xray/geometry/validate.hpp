#pragma once

#include "ringlet/xray/geometry.hpp"
#include "ringlet/xray/settings.hpp"

namespace ringlet::xray {

/// Throws ArgumentError unless every number is finite, the distance, pixel sizes and wavelength
/// are positive, the wavelength can be in metres, the layout fits, and parallax has the
/// sensor that it needs. The shape and wavelength may be unknown.
void validate(const Geometry& geometry);

/// Throws ArgumentError unless the factor is from -1 to 1 and the offset is finite.
void validate(const Polarization& polarization);

}  // namespace ringlet::xray
