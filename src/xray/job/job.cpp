#include "xray/job/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <future>

#include "io/frame_reader.hpp"
#include "xray/job/monitors.hpp"
#include "xray/job/output_names.hpp"
#include "xray/job/product.hpp"
#include "xray/job/surprises.hpp"
#include "xray/moving/rig.hpp"

namespace ringlet::xray {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

template <class Step>
auto timed(compute::Profiler* profiler, std::string_view name, Step step) {
  const compute::Profiler::Scope scope(profiler, name);
  return step();
}

class SelectedFrames final : public FrameSource {
 public:
  explicit SelectedFrames(const Part& part) : inputs_(part.inputs), poses_(part.setup.poses) {
    const JobOptions& options = part.options;
    if (!options.monitor.empty()) monitors_.emplace(options.monitor, inputs_, options.skip_missing);
  }

  std::optional<ScanFrame> at(std::size_t position) const override {
    if (position >= inputs_.selection().count) return {};
    const std::size_t number = inputs_.selection()[position];
    const std::size_t entry = inputs_.entry_of(number);
    ScanFrame frame{inputs_.open(entry), number - inputs_.entries()[entry].first_frame};
    if (monitors_) frame.monitor = monitors_->at(position, frame.file, frame.index);
    if (!poses_.empty()) frame.pose = poses_[number];
    return frame;
  }

 private:
  const Inputs& inputs_;
  const std::vector<Pose>& poses_;
  std::optional<Monitors> monitors_;
};

std::unique_ptr<compute::Profiler> make_profiler(const JobOptions& options) {
  if (!options.profile_log.empty()) return std::make_unique<compute::Profiler>(options.profile_log);
  return options.profile ? std::make_unique<compute::Profiler>() : nullptr;
}

template <class Step>
auto suggesting_skip(Step step) {
  try {
    return step();
  } catch (const io::MissingFrameError& error) {
    const std::string cause = std::string(error.what()).substr(error.path().size() + 2);
    throw io::MissingFrameError(error.path(), cause + "; --skip-missing goes on without it");
  }
}

std::deque<Inputs> open_inputs(const JobOptions& options) {
  std::deque<Inputs> inputs;
  for (const JobOptions& part : parts_of(options)) {
    const std::size_t count = inputs.emplace_back(part).selection().count;
    if (count == inputs.front().selection().count) continue;
    throw FileError(part.inputs.front(),
                    fmt::format("gives {} frames to merge, but {} gives {}; select as many of each "
                                "with --frames",
                                count, options.inputs.front(), inputs.front().selection().count));
  }
  return inputs;
}

void add_notes(const std::vector<std::string>& notes, JobReport& report) {
  for (const std::string& note : notes) {
    if (std::ranges::count(report.notes, note) == 0) report.notes.push_back(note);
  }
}

void note_circumstances(const JobOptions& options, const std::optional<NexusStatus>& earlier,
                        std::size_t devices, JobReport& report) {
  const std::size_t total = report.selected_frames;
  if (earlier && report.earlier_frames > 0 && report.earlier_frames < total &&
      earlier->device != report.device) {
    report.notes.push_back(
        fmt::format("the first {} frames were integrated on {}; devices agree "
                    "to rounding, not bit for bit",
                    report.earlier_frames, earlier->device));
  }
  if (devices > 1) {
    report.notes.emplace_back(
        "which of the devices takes a frame varies, so runs agree to rounding, not bit for bit");
  }
  if (options.cansas && total > options.sum) {
    report.notes.emplace_back(
        "SasView's reader (sasdata 0.11) shows the last pattern of an NXcanSAS file in place of "
        "each; for it, store one to a file with --frames");
  }
  if (total % options.sum != 0) {
    report.notes.push_back(fmt::format("the last pattern is the sum of {} frames, not {}",
                                       total % options.sum, options.sum));
  }
}

void note_slow_poses(const Part& part, const Engines& engines, JobReport& report) {
  if (!part.options.has_poses() || part.options.planning != Planning::automatic) return;
  for (const std::optional<compute::Queue>& queue : engines.queues) {
    const compute::Device* device = queue ? &queue->device() : nullptr;
    const std::string obstacle = what_needs_plans(part.options, part.setup, device);
    if (obstacle.empty() || plans_pay(part.setup.poses, device)) continue;
    add_notes({fmt::format("{} needs a plan for each pose, which is slow", obstacle)}, report);
  }
}

std::vector<Scan> scans_of(const std::deque<SelectedFrames>& sources,
                           const std::deque<Product>& products) {
  std::vector<Scan> scans;
  for (std::size_t k = 0; k < sources.size(); ++k) {
    scans.push_back({sources[k]});
    for (const Product& product : products) {
      scans.back().products.push_back({product.integrators[k], *product.writers[k]});
    }
  }
  return scans;
}

}  // namespace

JobReport integrate_files(const JobOptions& options) {
  const std::vector<JobOptions> wanted = products_of(options);
  for (const JobOptions& product : wanted) validate(product);
  require_own_name(options);
  const Clock::time_point start = Clock::now();
  const std::deque<Inputs> inputs = open_inputs(options);
  std::deque<Product> products;
  std::optional<NexusStatus> earlier;
  for (const JobOptions& product : wanted) {
    const Outputs& outputs = products.emplace_back(product, inputs).outputs;
    if (!earlier) earlier = outputs.earlier();
  }
  for (const Inputs& each : inputs) {
    if (!options.skip_missing) suggesting_skip([&] { each.require_data_files(); });
  }
  const std::unique_ptr<compute::Profiler> own_profiler = make_profiler(options);
  compute::Profiler* profiler = own_profiler.get();

  // A GPU's driver takes as long to start as the plan takes to build. Only for poses must the
  // choice of a device wait for the setup.
  const Parts& parts = products.front().parts;
  std::vector<const Part*> all_parts;
  for (const Product& product : products) {
    for (const Part& part : product.parts) all_parts.push_back(&part);
  }
  const auto choose = [&] { return start_engines(all_parts, earlier, profiler); };
  std::future<Engines> starting;
  if (!options.has_poses()) starting = std::async(std::launch::async, choose);
  std::deque<SelectedFrames> sources(parts.begin(), parts.end());
  for (Product& product : products) {
    timed(profiler, "read setup", [&] { product.read_setups(); });
    product.outputs.identify();
  }
  if (options.has_poses()) starting = std::async(std::launch::async, choose);
  // This may read a frame, which the first pattern need not wait for.
  std::vector<std::future<std::vector<std::string>>> surprises;
  for (const Part& part : parts) {
    surprises.push_back(std::async(std::launch::async, [&part] {
      return find_surprises(part.options, part.inputs, part.setup);
    }));
  }
  for (Product& product : products) timed(profiler, "build plan", [&] { product.build_plans(); });
  const Engines engines = starting.get();

  const std::size_t total = inputs.front().selection().count;
  const std::size_t group = std::min(options.sum, total);
  JobReport report{.selected_frames = total,
                   .earlier_frames = total,
                   .geometry = parts.front().setup.geometry,
                   .device = engines.name};
  for (Product& product : products) {
    product.connect(engines, group);
    const std::size_t first_row = timed(
        profiler, "open output", [&] { return product.outputs.open(product.plans, engines.name); });
    report.earlier_frames = std::min(report.earlier_frames, first_row * group);
  }
  for (const Part& part : parts) add_notes(part.setup.notes, report);
  note_circumstances(options, earlier, engines.queues.size(), report);
  for (const Part* part : all_parts) note_slow_poses(*part, engines, report);

  PipelineOptions pipeline{.first_position = report.earlier_frames,
                           .skip_missing = options.skip_missing,
                           .stop = options.stop,
                           .profiler = profiler};
  if (options.progress) {
    pipeline.progress = [&](std::size_t done) { options.progress(done, total); };
    pipeline.progress(report.earlier_frames);
  }
  report.startup_seconds = seconds_since(start);
  if (report.earlier_frames < total) {
    report.pipeline =
        suggesting_skip([&] { return run_pipeline(scans_of(sources, products), pipeline); });
    report.startup_seconds += report.pipeline.seconds_to_first_pattern;
  }
  for (auto& notes : surprises) add_notes(notes.get(), report);
  if (report.pipeline.empty > 0 && options.has_poses()) {
    report.notes.push_back(
        fmt::format("in {} frames no pixel lies in the bins, so their patterns are empty",
                    report.pipeline.empty));
  }
  // A stop that comes with the last frame is too late to matter.
  report.pipeline.stopped = report.earlier_frames + report.pipeline.frames < total;
  for (Product& product : products) {
    if (report.pipeline.stopped) {
      report.kept_frames =
          std::max(report.kept_frames, std::min(product.outputs.suspend() * group, total));
      continue;
    }
    const compute::Profiler::Scope scope(profiler, "finish output");
    for (PatternWriter* writer : product.writers) writer->finish();
  }
  report.seconds = seconds_since(start);
  if (profiler != nullptr) profiler->flush();
  if (options.profile) report.profile = profiler->table();
  return report;
}

}  // namespace ringlet::xray
