#include "xray/job/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <future>

#include "io/frame_reader.hpp"
#include "xray/job/monitors.hpp"
#include "xray/job/outputs.hpp"
#include "xray/job/summing_writer.hpp"
#include "xray/job/surprises.hpp"
#include "xray/scan/device_choice.hpp"

namespace ringlet::xray {
namespace {

using Clock = std::chrono::steady_clock;
using Devices = std::vector<std::optional<compute::Device>>;
using Queues = std::vector<std::optional<compute::Queue>>;

constexpr std::string_view device_separator = " + ";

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
  SelectedFrames(const JobOptions& options, const Inputs& inputs) : inputs_(inputs) {
    if (!options.monitor.empty()) monitors_.emplace(options.monitor, inputs, options.skip_missing);
  }

  std::optional<ScanFrame> at(std::size_t position) const override {
    if (position >= inputs_.selection().count) return {};
    const std::size_t number = inputs_.selection()[position];
    const std::size_t entry = inputs_.entry_of(number);
    ScanFrame frame{inputs_.open(entry), number - inputs_.entries()[entry].first_frame};
    if (monitors_) frame.monitor = monitors_->at(position, frame.file, frame.index);
    return frame;
  }

 private:
  const Inputs& inputs_;
  std::optional<Monitors> monitors_;
};

std::string name_of(const Devices& devices) {
  std::string names;
  for (const std::optional<compute::Device>& device : devices) {
    if (!names.empty()) names += device_separator;
    names += device ? fmt::format("opencl:{} {}", device->index, device->name) : "cpu";
  }
  return names;
}

// The devices that name_of() gave `recorded` for, if they are still there.
std::optional<Devices> find_again(const std::string& recorded, const Workload& workload) {
  std::string choice;
  for (std::size_t at = 0; at < recorded.size();) {
    const std::size_t end = std::min(recorded.find(device_separator, at), recorded.size());
    if (at > 0) choice += ',';
    choice += recorded.substr(at, std::min(recorded.find(' ', at), end) - at);
    at = end + device_separator.size();
  }
  try {
    Devices devices = choose_devices(choice, workload);
    if (name_of(devices) == recorded) return devices;
    return {};
  } catch (const Error&) {
    return {};
  }
}

struct Engines {
  Queues queues;
  std::string name;
};

Engines start_engines(const JobOptions& options, const Inputs& inputs,
                      const std::optional<NexusStatus>& earlier, compute::Profiler* profiler) {
  const compute::Profiler::Scope scope(profiler, "start devices");
  const io::FrameFileInfo info = inputs.first_file().info();
  const std::size_t total = inputs.selection().count;
  const std::size_t done = earlier ? earlier->stored_rows * std::min(options.sum, total) : 0;
  const Workload workload{info.shape, info.dtype, total - std::min(done, total),
                          info.compression == "bitshuffle-LZ4",
                          options.precision == Precision::float64};
  std::optional<Devices> devices;
  if (earlier && options.device == "auto") devices = find_again(earlier->device, workload);
  if (!devices) devices = choose_devices(options.device, workload);
  Engines engines{.name = name_of(*devices)};
  for (const std::optional<compute::Device>& device : *devices) {
    engines.queues.emplace_back();
    if (device) engines.queues.back().emplace(*device, compute::QueueOptions{profiler});
  }
  return engines;
}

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

}  // namespace

JobReport integrate_files(const JobOptions& options) {
  validate(options);
  const Clock::time_point start = Clock::now();
  const Inputs inputs(options);
  Outputs outputs(options, inputs);
  if (!options.skip_missing) suggesting_skip([&] { inputs.require_data_files(); });
  const std::unique_ptr<compute::Profiler> own_profiler = make_profiler(options);
  compute::Profiler* profiler = own_profiler.get();

  // A GPU's driver takes as long to start as the plan takes to build.
  std::future<Engines> starting = std::async(std::launch::async, [&] {
    return start_engines(options, inputs, outputs.earlier(), profiler);
  });
  const SelectedFrames source(options, inputs);
  const Setup setup = timed(profiler, "read setup", [&] { return read_setup(options, inputs); });
  outputs.identify(setup);
  // This may read a frame, which the first pattern need not wait for.
  std::future<std::vector<std::string>> surprises =
      std::async(std::launch::async, [&] { return find_surprises(options, inputs, setup); });
  const Plan plan =
      timed(profiler, "build plan", [&] { return build_plan(options, inputs, setup); });
  Engines engines = starting.get();
  std::vector<Integrator> integrators;
  for (std::optional<compute::Queue>& queue : engines.queues) {
    integrators.push_back(make_integrator(options, setup, plan, std::move(queue)));
  }

  const std::size_t total = inputs.selection().count;
  const std::size_t group = std::min(options.sum, total);
  const std::size_t first_row =
      timed(profiler, "open output", [&] { return outputs.open(setup, plan, engines.name); });
  JobReport report{.selected_frames = total,
                   .earlier_frames = std::min(first_row * group, total),
                   .geometry = setup.geometry,
                   .device = engines.name,
                   .notes = setup.notes};
  if (const auto& earlier = outputs.earlier(); earlier && first_row > 0 &&
                                               report.earlier_frames < total &&
                                               earlier->device != engines.name) {
    report.notes.push_back(
        fmt::format("the first {} frames were integrated on {}; devices agree "
                    "to rounding, not bit for bit",
                    report.earlier_frames, earlier->device));
  }
  if (integrators.size() > 1) {
    report.notes.emplace_back(
        "which of the devices takes a frame varies, so runs agree to rounding, not bit for bit");
  }
  if (total % options.sum != 0) {
    report.notes.push_back(fmt::format("the last pattern is the sum of {} frames, not {}",
                                       total % options.sum, options.sum));
  }

  SummingWriter summing(outputs, plan, group, options.normalization);
  PatternWriter& writer =
      group > 1 || options.normalization != 1 ? static_cast<PatternWriter&>(summing) : outputs;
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
        suggesting_skip([&] { return run_pipeline(source, integrators, writer, pipeline); });
    report.startup_seconds += report.pipeline.seconds_to_first_pattern;
  }
  for (std::string& note : surprises.get()) report.notes.push_back(std::move(note));
  // A stop that comes with the last frame is too late to matter.
  report.pipeline.stopped = report.earlier_frames + report.pipeline.frames < total;
  if (report.pipeline.stopped) {
    report.kept_frames = outputs.suspend() * group;
  } else {
    timed(profiler, "finish output", [&] { writer.finish(); });
  }
  report.seconds = seconds_since(start);
  if (profiler != nullptr) profiler->flush();
  if (options.profile) report.profile = profiler->table();
  return report;
}

}  // namespace ringlet::xray
