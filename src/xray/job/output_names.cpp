#include "xray/job/output_names.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <map>

#include "io/output_file.hpp"
#include "ringlet/core/error.hpp"
#include "xray/job/pattern_text.hpp"

namespace ringlet::xray {
namespace {

namespace fs = std::filesystem;

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return path.ends_with('/') || fs::is_directory(path, ignored);
}

std::string without_extension(const std::string& input) {
  return fs::path(file_of(input)).replace_extension();
}

bool is_named_after_inputs(const JobOptions& job) {
  return fs::path(job.output).stem() == "*" && output_kind(job.output) != OutputKind::nexus;
}

std::string named_after(const std::string& input, const fs::path& pattern) {
  fs::path name = without_extension(input);
  name += pattern.extension();
  return pattern.has_parent_path() ? pattern.parent_path() / name.filename() : name;
}

}  // namespace

fs::path resolved(const std::string& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

void require_own_name(const JobOptions& options) {
  if (options.output.empty() || options.output_1d.empty()) return;
  if (resolved(options.output) != resolved(options.output_1d)) return;
  throw ArgumentError(
      fmt::format("--output-1d would replace {}; give it another name", options.output));
}

void resolve_output(JobOptions& job, bool beside_inputs) {
  if (is_folder(job.output_1d)) job.output_1d = fs::path(job.output_1d) / "*.dat";
  if (job.output.empty() ? !beside_inputs : !is_folder(job.output)) return;
  const bool cakes = is_cake(job.plan);
  if (job.output.empty() && job.inputs.size() == 1 && !is_folder(job.inputs[0])) {
    const std::vector<std::string> files = io::expand_inputs(job.inputs);
    if (files.size() == 1 && io::FrameFile(files[0]).info().frames > 1) {
      job.output = without_extension(files[0]) + (cakes ? "_2d.h5" : "_1d.h5");
      return;
    }
  }
  job.output = fs::path(job.output) / (cakes ? "*.azim" : "*.dat");
}

std::string row_file_name(const JobOptions& job, const RowOrigins& rows, std::size_t row) {
  if (!is_named_after_inputs(job)) return text_file_name(job.output, rows.first_frames(), row);
  const auto [file, index] = rows.at(row);
  const std::string name = named_after(file.name, job.output);
  return file.frames > 1 ? io::numbered_path(name, index, file.frames - 1) : name;
}

std::string_view numbering_of(const JobOptions& job, const RowOrigins& rows, std::size_t row) {
  if (is_named_after_inputs(job))
    return rows.at(row).file.frames > 1 ? "frame in input" : no_series;
  return rows.count() > 1 && !job.output.empty() ? "frame" : no_series;
}

Series series_of(const JobOptions& job, const Inputs& inputs) {
  Series series;
  if (!is_named_after_inputs(job)) {
    series.add(job.output);
    return series;
  }
  for (const std::size_t entry : inputs.selected_entries()) {
    const std::string& input = inputs.entries()[entry].name;
    series.add(named_after(input, job.output), input);
  }
  return series;
}

void require_distinct_names(const JobOptions& job, const RowOrigins& rows) {
  if (!is_named_after_inputs(job)) return;
  std::error_code ignored;
  const fs::path here = fs::current_path(ignored);
  std::map<std::string, std::size_t> taken;
  for (std::size_t row = 0; row < rows.count(); ++row) {
    const std::string name = row_file_name(job, rows, row);
    const auto [earlier, is_new] = taken.emplace((here / name).lexically_normal(), row);
    if (is_new) continue;
    throw ArgumentError(fmt::format("{} and {} would both be written to {}; name a file with -o",
                                    rows.at(earlier->second).file.name, rows.at(row).file.name,
                                    name));
  }
}

}  // namespace ringlet::xray
