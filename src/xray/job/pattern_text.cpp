#include "xray/job/pattern_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "core/parallel.hpp"
#include "io/output_file.hpp"
#include "io/text_table.hpp"
#include "ringlet/core/error.hpp"
#include "ringlet/core/version.hpp"
#include "xray/engine/pattern_data.hpp"
#include "xray/job/description.hpp"

namespace ringlet::xray {

std::string text_file_name(const std::string& path, const FrameSelection& rows, std::size_t row) {
  if (rows.count == 1) return path;
  const std::size_t digits = std::to_string(std::max(rows[0], rows[rows.count - 1])).size();
  const std::size_t dot = path.size() - std::filesystem::path(path).extension().native().size();
  return fmt::format("{}_{:0{}}{}", path.substr(0, dot), rows[row],
                     std::max<std::size_t>(digits, 4), path.substr(dot));
}

std::string pattern_table(std::vector<std::string> header, Unit unit, const Patterns& patterns,
                          std::size_t index, double empty) {
  header.insert(header.begin(),
                {"format: ringlet pattern 1", fmt::format("program: ringlet {}", version())});
  header.push_back(fmt::format("columns: {} intensity{}", to_string(unit),
                               patterns.has_errors() ? " sigma" : ""));
  std::vector<double> intensity = patterns.intensity(index);
  std::vector<double> sigma = patterns.sigma(index);
  fill_empty_bins(patterns, index, empty, intensity);
  fill_empty_bins(patterns, index, empty, sigma);
  std::vector<std::span<const double>> columns{patterns.centres(), intensity};
  if (patterns.has_errors()) columns.emplace_back(sigma);
  return io::format_table(header, columns);
}

void save_patterns(const std::string& path, const IntegrationSettings& settings,
                   const Patterns& patterns, const SaveOptions& options) {
  if (!settings.geometry) throw ArgumentError("frames in memory need a geometry");
  if (!patterns.row_centres().empty()) throw ArgumentError("a cake cannot be written as text");
  JobOptions job = job_options(settings);
  const std::vector<double>& factors = options.normalization_factors;
  if (factors.size() == 1) job.normalization = factors.front();
  std::vector<std::string> shared =
      describe_as_lines(job, {.geometry = *settings.geometry, .plan = settings.plan});
  shared.insert(shared.end(), options.header.begin(), options.header.end());

  const FrameSelection rows{.count = patterns.frame_count()};
  std::vector<std::optional<io::OutputFile>> files(rows.count);
  parallel_for(rows.count, [&](std::size_t row) {
    std::vector<std::string> header{fmt::format("frame: {}", row),
                                    fmt::format("overloads: {}", patterns.overloads(row))};
    if (factors.size() > 1) header.push_back(fmt::format("monitor value: {}", factors.at(row)));
    header.insert(header.end(), shared.begin(), shared.end());
    io::OutputFile& file = files[row].emplace(text_file_name(path, rows, row), true);
    file.write(pattern_table(std::move(header), settings.plan.unit, patterns, row, options.empty));
    file.close();
  });
  for (std::optional<io::OutputFile>& file : files) {
    if (file) file->commit();
  }
}

}  // namespace ringlet::xray
