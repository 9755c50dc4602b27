#include "xray/job/outputs.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>

#include "core/limits.hpp"
#include "core/parallel.hpp"
#include "io/frame_reader.hpp"
#include "io/hdf5/hdf5_reader.hpp"
#include "xray/engine/pattern_data.hpp"
#include "xray/geometry/layout.hpp"
#include "xray/job/description.hpp"
#include "xray/job/monitors.hpp"
#include "xray/job/output_names.hpp"
#include "xray/job/row_writer.hpp"
#include "xray/plan/plan_data.hpp"
#include "xray/scan/nexus_layout.hpp"

namespace ringlet::xray {
namespace {

namespace fs = std::filesystem;

std::optional<FileIdentity> identity_of(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return FileIdentity(status.st_dev, status.st_ino);
}

std::vector<std::string> files_read(const JobOptions& options, const Inputs& inputs) {
  std::vector<std::string> files{options.poni, options.edges,
                                 Monitors::file_named_by(options.monitor)};
  files.insert(files.end(), options.pose_files.begin(), options.pose_files.end());
  files.insert(files.end(), options.configurations.begin(), options.configurations.end());
  const auto add = [&](const io::FrameFile& file) {
    files.push_back(file_of(file.name()));
    for (std::string& data : file.reader().data_files()) files.push_back(std::move(data));
  };
  for (std::size_t index = 0; index < inputs.entries().size(); ++index) {
    if (inputs.entries()[index].hdf5) {
      add(inputs.open(index));
    } else {
      files.push_back(inputs.entries()[index].name);
    }
  }
  for (const auto& images : {options.masks,
                             io::expand_inputs(options.darks),
                             io::expand_inputs(options.flats),
                             {options.absorption}}) {
    for (const std::string& name : images) {
      if (!name.empty()) add(io::FrameFile(name));
    }
  }
  return files;
}

// Compares the files themselves, since links and spellings give one file many names.
void protect_inputs(const std::map<FileIdentity, std::string>& taken,
                    const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    const std::optional<FileIdentity> identity = identity_of(input);
    if (const auto same = identity ? taken.find(*identity) : taken.end(); same != taken.end()) {
      throw FileError(same->second, "is also an input of this run; write the output elsewhere");
    }
  }
}

// The log is the only output that may have any name.
void require_own_log(const JobOptions& options, const Inputs& inputs, OutputKind kind,
                     const FrameSelection& rows) {
  if (options.profile_log.empty()) return;
  const fs::path log = resolved(options.profile_log);
  const auto check = [&](const std::string& path) {
    if (path.empty() || resolved(path) != log) return;
    throw ArgumentError(
        fmt::format("--profile-log would replace the output {}; give it another name", path));
  };
  check(options.plot);
  if (kind == OutputKind::nexus) {
    check(options.output);
    check(options.output + ".partial");
  }
  for (std::size_t row = 0; kind == OutputKind::row_files && row < rows.count; ++row) {
    check(row_file_name(options, inputs, rows, row));
  }
}

FrameSelection first_frames(const FrameSelection& frames, std::size_t sum) {
  const std::size_t group = std::min(sum, frames.count);
  const std::size_t rows = divide_up(frames.count, group);
  return {frames.first, rows == 1 ? 1 : frames.step * static_cast<std::ptrdiff_t>(group), rows};
}

std::string plot_title(const JobOptions& options, const Inputs& inputs, std::size_t rows) {
  const FrameSelection& frames = inputs.selection();
  const Inputs::Entry& entry = inputs.entries()[inputs.selected_entries().front()];
  std::string title = fs::path(file_of(entry.name)).filename();
  if (const std::size_t others = inputs.selected_entries().size() - 1; others > 0) {
    title += fmt::format(" and {} more", others);
  }
  if (frames.count > 1 && options.sum > 1) {
    title += fmt::format(", {} of {} frames", rows == 1 ? "sum" : "sums",
                         std::min(options.sum, frames.count));
  } else if (frames.count == 1 && entry.frames > 1) {
    title += fmt::format(", frame {}", frames.first - entry.first_frame);
  }
  return title;
}

PatternBlock without_first(std::size_t rows, const PatternBlock& block) {
  const PatternData& all = PatternData::of(block.patterns);
  PatternData rest(all.bins, all.frame_count() - rows, all.errors);
  std::copy_n(all.sums.data() + all.offset(rows, Sum::signal), rest.sums.size(), rest.sums.data());
  const auto tail = [&](const auto& values) {
    return std::vector(values.begin() + static_cast<std::ptrdiff_t>(std::min(rows, values.size())),
                       values.end());
  };
  rest.overloads = tail(all.overloads);
  return {block.first_row + rows, std::move(rest).finish(), tail(block.missing),
          tail(block.monitors)};
}

}  // namespace

Outputs::Outputs(const Parts& parts)
    : parts_(parts),
      options_(parts.front().options),
      inputs_(parts.front().inputs),
      kind_(output_kind(options_.output)),
      if_exists_(options_.resume      ? IfExists::resume
                 : options_.overwrite ? IfExists::overwrite
                                      : IfExists::refuse),
      rows_(first_frames(inputs_.selection(), options_.sum)) {
  const JobOptions& options = options_;
  if (kind_ == OutputKind::row_files && rows_.count > limits::output_files) {
    throw FileError(inputs_.entries().front().name,
                    fmt::format("{} rows would each get a file, and the limit is {}; name a NeXus "
                                "output, such as -o scan.nxs",
                                rows_.count, limits::output_files));
  }
  require_distinct_names(options, inputs_, rows_);
  require_own_log(options, inputs_, kind_, rows_);
  // Trying a file costs too much for each of a long scan's, and one shows that the folder is fit.
  std::vector<std::string> to_try{options.plot, options.profile_log};
  const auto note = [&](const std::string& path) {
    if (const auto identity = identity_of(path)) taken_.emplace(*identity, path);
  };
  if (kind_ == OutputKind::nexus) {
    note(options.output);
    note(options.output + ".partial");
  }
  for (std::size_t row = 0; kind_ == OutputKind::row_files && row < rows_.count; ++row) {
    std::string path = row_file_name(options, inputs_, rows_, row);
    std::error_code ignored;
    if (row == 0 || fs::exists(path, ignored)) to_try.push_back(std::move(path));
  }
  std::erase(to_try, "");
  for (const std::string& path : to_try) note(path);

  for (const Part& part : parts) {
    if (!taken_.empty()) protect_inputs(taken_, files_read(part.options, part.inputs));
  }
  if (kind_ == OutputKind::nexus) earlier_ = inspect_nexus(options.output, if_exists_);
  for (const std::string& path : to_try) const io::OutputFile trial(path, may_replace());
}

void Outputs::identify() {
  for (const Part& part : parts_) {
    const LayoutData* layout = LayoutData::of(part.setup.geometry.detector.layout);
    if (layout != nullptr) protect_inputs(taken_, {layout->file});
  }
  if (kind_ != OutputKind::nexus) return;
  description_ = describe_as_json(parts_);
  if (earlier_) require_same_run(options_.output, *earlier_, description_);
}

NexusRun Outputs::nexus_run(const std::vector<Plan>& plans, const std::string& device) const {
  const Setup& setup = parts_.front().setup;
  const Plan& plan = plans.front();
  std::size_t lags = 0;
  for (const Plan& each : plans) lags = std::max(lags, PlanAccess::data(each).bins->lags);
  std::vector<std::string> inputs;
  for (const Part& part : parts_) {
    inputs.insert(inputs.end(), part.options.inputs.begin(), part.options.inputs.end());
  }
  return {.rows = rows_.count,
          .centres = {plan.centres().begin(), plan.centres().end()},
          .edges = {plan.edges().begin(), plan.edges().end()},
          .unit = setup.plan.unit,
          .row_centres = {plan.row_centres().begin(), plan.row_centres().end()},
          .row_edges = {plan.row_edges().begin(), plan.row_edges().end()},
          .row_unit = setup.plan.rows.value_or(Rows()).unit,
          .covariance_lags = lags,
          .cansas = options_.cansas,
          .geometry = setup.geometry,
          .poses = selected_poses(inputs_, setup),
          .precision = options_.precision,
          .errors = options_.errors != ErrorModel::none,
          .monitors = !options_.monitor.empty(),
          .sums = options_.save_sums,
          .solid_angle = options_.solid_angle,
          .polarization = options_.polarization.has_value(),
          .first_frame = rows_.first,
          .frame_step = static_cast<std::size_t>(rows_.step),
          .device = device,
          .command = options_.command,
          .inputs = std::move(inputs),
          .description = description_,
          .mask = setup.mask,
          .dark = setup.dark,
          .flat = setup.flat};
}

std::size_t Outputs::open(const std::vector<Plan>& plans, const std::string& device) {
  if (!options_.plot.empty()) {
    plot_.emplace(plot_title(options_, inputs_, rows_.count), plans.front(),
                  parts_.front().setup.plan, rows_);
  }
  if (kind_ == OutputKind::nexus) {
    nexus_ = std::make_unique<NexusWriter>(options_.output, nexus_run(plans, device), if_exists_);
    resumed_ = nexus_->next_row() > 0;
    return nexus_->next_row();
  }
  if (kind_ == OutputKind::row_files || (!plot_ && !options_.collect)) {
    std::vector<std::string> header = describe_as_lines(parts_);
    header.push_back("device: " + device);
    row_writer_ = std::make_unique<RowWriter>(parts_.front(), rows_, std::move(header));
  }
  return 0;
}

void Outputs::write(const PatternBlock& block) {
  if (nexus_) {
    const std::size_t stored = nexus_->next_row() - std::min(nexus_->next_row(), block.first_row);
    if (stored < block.patterns.frame_count()) {
      nexus_->write(stored == 0 ? block : without_first(stored, block));
    }
  }
  if (row_writer_) row_writer_->write(block);
  if (options_.collect) options_.collect(block, rows_.count);
  if (!plot_ || resumed_) return;
  for (std::size_t i = 0; i < block.patterns.frame_count(); ++i) {
    plot_->add(block.first_row + i, block.patterns.intensity(i),
               rows_.count == 1 ? block.patterns.sigma(i) : std::vector<double>());
  }
}

void Outputs::finish() {
  if (nexus_) nexus_->finish();
  nexus_.reset();
  std::optional<io::OutputFile> picture;
  if (plot_) {
    if (resumed_) {
      const NexusReader stored(options_.output);
      std::vector<double> sigma;
      if (rows_.count == 1 && options_.errors != ErrorModel::none && !is_cake(options_.plan)) {
        sigma = io::read_hdf5_series(options_.output, nexus::data_paths(options_.cansas).errors);
      }
      for (std::size_t row = 0; row < rows_.count; ++row) {
        plot_->add(row, stored.intensity(row), sigma);
      }
    }
    plot_->draw(picture.emplace(options_.plot, may_replace()));
  }
  if (row_writer_) row_writer_->finish();
  if (picture) picture->commit();
}

std::size_t Outputs::suspend() {
  if (!nexus_) return 0;
  nexus_->flush();
  return nexus_->next_row();
}

}  // namespace ringlet::xray
