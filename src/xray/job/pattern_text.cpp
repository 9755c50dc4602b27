#include "xray/job/pattern_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "core/parallel.hpp"
#include "io/output_file.hpp"
#include "ringlet/core/error.hpp"
#include "xray/geometry/pose.hpp"
#include "xray/job/description.hpp"
#include "xray/job/row_formats.hpp"

namespace ringlet::xray {

std::string text_file_name(const std::string& path, const FrameSelection& rows, std::size_t row) {
  if (rows.count == 1) return path;
  return io::numbered_path(path, rows[row], std::max(rows[0], rows[rows.count - 1]));
}

void save_patterns(const std::string& path, const IntegrationSettings& settings,
                   const Patterns& patterns, const SaveOptions& options) {
  if (!settings.geometry) throw ArgumentError("frames in memory need a geometry");
  JobOptions job = job_options(settings);
  job.output = path;
  const RowFormat format = row_format(path).value_or(RowFormat::table);
  require_fit(format, job);
  const std::vector<double>& factors = options.normalization_factors;
  if (factors.size() == 1) job.normalization = factors.front();
  const Geometry first = options.poses.empty()
                             ? *settings.geometry
                             : with_pose(*settings.geometry, options.poses.front());
  std::vector<std::string> shared =
      describe_as_lines(job, {.geometry = first, .plan = settings.plan});
  shared.insert(shared.end(), options.header.begin(), options.header.end());

  const FrameSelection rows{.count = patterns.frame_count()};
  std::vector<std::optional<io::OutputFile>> files(rows.count);
  parallel_for(rows.count, [&](std::size_t row) {
    std::vector<std::string> header{fmt::format("frame: {}", row),
                                    fmt::format("overloads: {}", patterns.overloads(row))};
    if (factors.size() > 1) header.push_back(fmt::format("monitor value: {}", factors.at(row)));
    if (!options.poses.empty())
      header.push_back("pose of this frame: " + to_string(options.poses[row]));
    header.insert(header.end(), shared.begin(), shared.end());
    io::OutputFile& file = files[row].emplace(text_file_name(path, rows, row), true);
    file.write(encode_row(format, job, {patterns, row, std::move(header), options.empty}));
    file.close();
  });
  for (std::optional<io::OutputFile>& file : files) {
    if (file) file->commit();
  }
}

}  // namespace ringlet::xray
