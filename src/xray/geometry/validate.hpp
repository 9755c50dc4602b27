#pragma once

#include <optional>
#include <string>

#include "ringlet/xray/geometry.hpp"
#include "ringlet/xray/settings.hpp"

namespace ringlet::xray {

/// Throws ArgumentError unless every number is finite, the distance, pixel sizes and wavelength
/// are positive, the wavelength can be in metres, the layout fits, and parallax has the
/// sensor that it needs. The shape and wavelength may be unknown.
void validate(const Geometry& geometry);

/// What in a pose that was read from text seems not to be in metres and radians, if anything, such
/// as "the distance of 150 m seems to be in millimetres". Such a pose is possible, but rare.
std::optional<std::string> doubt_about_units(const Pose& pose);

/// Throws ArgumentError unless the factor is from -1 to 1 and the offset is finite.
void validate(const Polarization& polarization);

}  // namespace ringlet::xray
