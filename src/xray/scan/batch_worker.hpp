#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/host_array.hpp"
#include "io/frame_reader.hpp"
#include "xray/engine/stage_times.hpp"
#include "xray/scan/pipeline.hpp"

namespace ringlet::xray {

/// Takes batch after batch of a scan from its files to patterns, on one integrator.
class BatchWorker {
 public:
  BatchWorker(const FrameSource& source, const Integrator& integrator,
              const PipelineOptions& options, StageTimes& times);

  /// The rows from `first` on: `count` of them, fewer at the scan's end, and nothing past it.
  std::optional<PatternBlock> run(std::size_t first, std::size_t count);

 private:
  struct Item {
    ScanFrame frame;
    std::optional<io::StoredChunk> chunk;
    bool missing = false;
  };
  using Items = std::vector<Item*>;

  std::optional<Item> locate(std::size_t position) const;
  Patterns integrate(const Items& alike);
  template <class Action>
  void tolerating_missing(Item& item, const Action& action) const;

  const FrameSource& source_;
  const Integrator& integrator_;
  const PipelineOptions& options_;
  StageTimes& times_;
  Plan plan_;
  ErrorModel errors_;
  HostArray<std::byte> pixels_;
};

}  // namespace ringlet::xray
