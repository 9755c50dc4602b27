#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ringlet/xray/patterns.hpp"
#include "xray/job/options.hpp"

namespace ringlet::xray {

/// The file of each row: `path` for a single row, and otherwise `path` with the number of the row's
/// first frame, as in x_0000.xye.
std::string text_file_name(const std::string& path, const FrameSelection& rows, std::size_t row);

struct SaveOptions {
  std::vector<std::string> header;            ///< follows the settings
  std::vector<double> normalization_factors;  ///< one for all frames, or one for each
  std::span<const Pose> poses;                ///< of each frame, or none
};

/// Writes the patterns or cakes of frames in memory, a file for each, in place of an earlier series
/// of that name. Any other file in the way is a FileError, and then none is written. A name with an
/// unknown extension gets a table.
void save_patterns(const std::string& path, const IntegrationSettings& settings,
                   const Patterns& patterns, const SaveOptions& options);

}  // namespace ringlet::xray
