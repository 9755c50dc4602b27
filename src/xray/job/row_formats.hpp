#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ringlet/xray/patterns.hpp"
#include "xray/job/options.hpp"

namespace ringlet::xray {

/// The formats in which each pattern or cake is a file of its own.
enum class RowFormat { table, chi, fxye, edf, tiff };

/// By the extension; nothing for any other.
std::optional<RowFormat> row_format(const std::string& path);

/// Throws ArgumentError, naming `job.output`, if the format cannot hold what the job makes.
void require_fit(RowFormat format, const JobOptions& job);

struct RowContent {
  const Patterns& patterns;
  std::size_t index = 0;
  std::vector<std::string> header;  ///< "key: value" lines; the first is a title
};

/// The content of such a file, for a job that fits the format.
std::string encode_row(RowFormat format, const JobOptions& job, RowContent row);

}  // namespace ringlet::xray
