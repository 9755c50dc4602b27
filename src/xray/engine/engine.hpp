#pragma once

#include <cstddef>
#include <memory>
#include <variant>

#include "ringlet/compute/queue.hpp"
#include "xray/engine/markers.hpp"
#include "xray/engine/pattern_data.hpp"
#include "xray/engine/pixel_terms.hpp"
#include "xray/engine/stage_times.hpp"
#include "xray/engine/stored_frame.hpp"

namespace ringlet::xray {

/// Frames of the plan's shape: back to back in host or device memory, or still in their files.
using BatchPixels = std::variant<FrameView, compute::Buffer<std::byte>, StoredFrames>;

struct Batch {
  BatchPixels pixels;
  DType dtype;
  std::size_t count;
  Markers markers;
  ErrorModel errors;    ///< never hybrid
  FrameView variances;  ///< one for each frame with ErrorModel::variance
  StageTimes* times;    ///< may be null
  Average average;

  bool is_sifted() const { return !std::holds_alternative<Mean>(average); }
};

/// Applies one plan, with one set of corrections, to batches. Thread-safe. The plan and the terms
/// must outlive it.
class Engine {
 public:
  virtual ~Engine() = default;

  /// Fills every sum. A frame's result does not depend on the rest of its batch.
  virtual void sum(const Batch& batch, PatternData& result) const = 0;

  /// About how much host memory it keeps for the next call once it has summed `frames`.
  virtual std::size_t scratch_bytes(const FrameView& frames) const = 0;
};

std::unique_ptr<Engine> make_native_engine(const PlanData& plan, const PixelTerms& terms);
std::unique_ptr<Engine> make_opencl_engine(const compute::Queue& queue, const PlanData& plan,
                                           const PixelTerms& terms);

}  // namespace ringlet::xray
