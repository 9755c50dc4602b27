#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "xray/simulate/experiment.hpp"
#include "xray/simulate/poisson.hpp"

namespace ringlet::xray {

struct SimulatorOptions {
  DType dtype = DType::uint16;  ///< uint8, uint16 or uint32
  std::uint64_t seed = 0;
  std::size_t planted_markers = 0;  ///< pixels outside the gaps, at other places in each frame
};

/// Draws an experiment's frames with Poisson noise. Gaps and planted markers hold the type's top
/// value, and counts stop one below it. A frame depends on the seed and its number alone, and any
/// number of threads may draw at once. Failures are ArgumentError.
class Simulator {
 public:
  explicit Simulator(const Experiment& experiment, const SimulatorOptions& options = {});

  Shape shape() const { return shape_; }
  DType dtype() const { return options_.dtype; }
  std::size_t frame_bytes() const { return shape_.size() * size_of(dtype()); }

  /// Frames [first, first + count), drawn on all cores.
  Frames draw(std::size_t first = 0, std::size_t count = 1) const;

  /// Draws one frame on this thread into `pixels`, which has its size and its type's alignment.
  void draw_into(std::size_t frame, std::span<std::byte> pixels) const;

 private:
  struct Run {
    std::size_t first;
    std::size_t count;
  };

  template <class T>
  void draw_as(std::size_t frame, std::span<std::byte> bytes) const;

  Shape shape_;
  SimulatorOptions options_;
  PoissonField field_;
  std::vector<Run> gaps_;
};

}  // namespace ringlet::xray
