#pragma once

#include "ringlet/compute/error.hpp"

namespace ringlet::view {

/// OpenGL or a display is absent, the wrong context is current, or the driver has failed.
class GraphicsError : public compute::DeviceError {
 public:
  using DeviceError::DeviceError;
};

}  // namespace ringlet::view
