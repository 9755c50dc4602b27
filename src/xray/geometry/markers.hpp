#pragma once

#include <optional>
#include <string_view>

#include "ringlet/core/frames.hpp"

namespace ringlet::xray {

/// In the frames of Dectris' counters, -1 is a gap, -2 a bad pixel, and some converters use -3.
inline constexpr Dummy counter_markers{-2, 1.5};

/// The negative markers of the detector that a frame file describes in its own words, such as
/// "PILATUS 6M, S/N 60-0100" or "Dectris EIGER2 Si 9M".
std::optional<Dummy> negative_markers_of_description(std::string_view description);

}  // namespace ringlet::xray
