#pragma once

#include <string_view>

#include "xray/geometry/detector_config.hpp"

// The part of setting up a detector that concerns splines, corners and detector files.

namespace ringlet::xray {

/// `config` with the layout of the file that it or `name` names, unless it has one already.
DetectorConfig with_files_read(std::string_view name, DetectorConfig config);

/// An unnamed detector with the layout that `config` has.
Detector configure_laid_out(const DetectorConfig& config);

/// with_frame_shape for a detector that has a layout.
Detector fit_laid_out(const Detector& detector, Shape shape);

}  // namespace ringlet::xray
