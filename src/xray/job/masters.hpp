#pragma once

#include "xray/job/setup.hpp"

namespace ringlet::xray {

/// Gives the setup the mask and the flat field of the selected inputs. One plan serves them all,
/// so it takes the strictest of their masks, and inputs that need another flat field or geometry
/// are a FileError.
void heed_masters(const JobOptions& options, const Inputs& inputs, Setup& setup);

}  // namespace ringlet::xray
