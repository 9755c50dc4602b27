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
  if (job.output.empty() && job.inputs.size() == 1 && !is_folder(job.inputs[0]) &&
      io::FrameFile(job.inputs[0]).info().frames > 1) {
    job.output = without_extension(job.inputs[0]) + (cakes ? "_2d.h5" : "_1d.h5");
    return;
  }
  job.output = fs::path(job.output) / (cakes ? "*.azim" : "*.dat");
}

std::string row_file_name(const JobOptions& job, const Inputs& inputs, const FrameSelection& rows,
                          std::size_t row) {
  if (!is_named_after_inputs(job)) return text_file_name(job.output, rows, row);
  const Inputs::Entry& entry = inputs.entries()[inputs.entry_of(rows[row])];
  const fs::path pattern = job.output;
  fs::path name = without_extension(entry.name);
  name += pattern.extension();
  if (entry.frames > 1) {
    name = io::numbered_path(name, rows[row] - entry.first_frame, entry.frames - 1);
  }
  return pattern.has_parent_path() ? pattern.parent_path() / name.filename() : name;
}

void require_distinct_names(const JobOptions& job, const Inputs& inputs,
                            const FrameSelection& rows) {
  if (!is_named_after_inputs(job)) return;
  const auto input_of = [&](std::size_t row) {
    return inputs.entries()[inputs.entry_of(rows[row])].name;
  };
  std::error_code ignored;
  const fs::path here = fs::current_path(ignored);
  std::map<std::string, std::size_t> taken;
  for (std::size_t row = 0; row < rows.count; ++row) {
    const std::string name = row_file_name(job, inputs, rows, row);
    const auto [earlier, is_new] = taken.emplace((here / name).lexically_normal(), row);
    if (is_new) continue;
    throw ArgumentError(fmt::format("{} and {} would both be written to {}; name a file with -o",
                                    input_of(earlier->second), input_of(row), name));
  }
}

}  // namespace ringlet::xray
