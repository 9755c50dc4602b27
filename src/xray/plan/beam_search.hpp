#pragma once

#include <optional>

#include "xray/plan/pixel_map.hpp"

// Finds the beam on a detector that is no even grid. Splitting takes a pixel for the quadrilateral
// of its corners, so the result lies in the pixel whose quadrilateral holds the beam's axis.

namespace ringlet::xray {

/// For a smooth distortion, from where the beam would be without it.
DetectorPoint find_beam_near(const PixelMap& map, Shape shape, DetectorPoint start);

/// For pixels with corners of their own. A pixel ahead of the sample goes before one behind it.
std::optional<DetectorPoint> find_beam_among_pixels(const PixelMap& map, Shape shape);

}  // namespace ringlet::xray
