#pragma once

#include "ringlet/xray/geometry.hpp"

namespace ringlet::xray {

/// The attenuation of the geometry's sensor at its wavelength, per metre. Throws ArgumentError if
/// the geometry does not tell it.
double attenuation(const Geometry& geometry);

/// That times the thickness, which the sensor must have for its efficiency to vary.
double optical_depth(const Geometry& geometry);

}  // namespace ringlet::xray
