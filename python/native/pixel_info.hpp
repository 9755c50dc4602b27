#pragma once

#include <memory>
#include <optional>

#include "convert.hpp"
#include "ringlet/core/pixel_info.hpp"

namespace ringlet::python {

/// Its values, without its images.
nb::dict to_dict(const PixelInfo& info);

/// From such a dict, with a copy of the frames' own masks. Needs the GIL.
std::shared_ptr<const PixelInfo> to_pixel_info(const nb::dict& values,
                                               const std::optional<Array>& frame_masks);

}  // namespace ringlet::python
