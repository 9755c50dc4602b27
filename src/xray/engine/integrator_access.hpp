#pragma once

#include "ringlet/xray/integrator.hpp"
#include "xray/engine/engine.hpp"

namespace ringlet::xray {

/// The inside of Integrator, for this layer.
class IntegratorAccess {
 public:
  /// Integrates `count` frames in any of the forms that the engines take.
  static Patterns integrate(const Integrator& integrator, const BatchPixels& pixels, DType dtype,
                            Shape shape, std::size_t count, const BatchOptions& options,
                            StageTimes* times = nullptr);

  /// The device that it works on; null for the native engine.
  static const compute::Device* device(const Integrator& integrator);

  /// The values that the integrator would leave out of frames of that type.
  static Markers markers(const Integrator& integrator, DType dtype, const BatchOptions& options);
};

}  // namespace ringlet::xray
