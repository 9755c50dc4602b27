#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ringlet/compute/profiler.hpp"
#include "ringlet/core/ranks.hpp"
#include "ringlet/xray/integrator.hpp"
#include "xray/scan/frame_source.hpp"
#include "xray/scan/pattern_writer.hpp"

namespace ringlet::xray {

struct PipelineOptions {
  std::size_t first_position = 0;
  /// Gives a missing frame empty bins, instead of throwing its MissingFrameError.
  bool skip_missing = false;
  /// Gets the position up to which all frames are written, on the thread that runs the pipeline.
  std::function<void(std::size_t)> progress;
  /// Ends the run early once it is set, from any thread or a signal handler.
  const std::atomic<bool>* stop = nullptr;
  compute::Profiler* profiler = nullptr;
  /// They take the batches in turn, and the first writes all. Another rank that catches an error
  /// must pass it to send_failure().
  Ranks ranks;
};

struct PipelineReport {
  bool stopped = false;
  std::size_t frames = 0;  ///< written by this run, missing ones included
  std::size_t missing = 0;
  std::size_t empty = 0;  ///< present, but without a pixel in any bin
  std::size_t overloads = 0;
  double seconds = 0;
  double seconds_to_first_pattern = 0;
  /// The busiest stage, such as "reading" or "decoding and integration".
  std::string limit;
};

/// Reads, decodes, integrates and writes a scan, all at once and in bounded memory. Each row that
/// the writer gets is one frame, at its position in the source; the caller finishes the writer.
///
/// The integrators share the frames. They must have the same settings, and plans of the frames'
/// shape; a frame of another shape is a FileError. Each file's own markers and saturation apply.
/// On an error, the frames before the batch that failed have been written.
PipelineReport run_pipeline(const FrameSource& source, std::span<const Integrator> integrators,
                            PatternWriter& writer, const PipelineOptions& options = {});

/// One use of a scan's frames. It has an integrator for each device.
struct ScanProduct {
  std::span<const Integrator> integrators;
  PatternWriter* writer;  ///< only the first rank has one
};

struct Scan {
  const FrameSource& source;
  std::vector<ScanProduct> products;
};

/// The same for scans of one length, in step, and for several products of one reading of each. All
/// have the same devices in the same order. The writers get each block of rows in turn, and the
/// report counts missing frames and overloads in the first product of each scan.
PipelineReport run_pipeline(std::span<const Scan> scans, const PipelineOptions& options = {});

}  // namespace ringlet::xray
