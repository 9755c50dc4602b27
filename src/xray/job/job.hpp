#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "xray/job/options.hpp"
#include "xray/scan/pipeline.hpp"

namespace ringlet::xray {

struct JobReport {
  /// This run's share of the scan. If it was stopped, the output is not complete.
  PipelineReport pipeline;
  std::size_t selected_frames = 0;
  std::size_t earlier_frames = 0;  ///< stored by the run that this one resumed
  std::size_t kept_frames = 0;     ///< after a stop, those that resuming need not do again
  Geometry geometry;               ///< as it was used, fitted to the frames
  std::string device;
  double seconds = 0;          ///< from the call to the closed output
  double startup_seconds = 0;  ///< from the call to the first pattern
  /// Decisions taken on the user's behalf, a line each.
  std::vector<std::string> notes;
  std::string profile;  ///< the profiler's table, if it was asked for
};

/// Integrates frame files into text, images, NeXus or a plot. Wrong options are an ArgumentError,
/// and what is wrong with a file or in it a FileError. A failure or a stop leaves no output, except
/// for the unfinished NeXus file that `resume` takes up. With several ranks, the others then
/// throw a SharedFailure or wait for ever, so the first must end them.
JobReport integrate_files(const JobOptions& options);

}  // namespace ringlet::xray
