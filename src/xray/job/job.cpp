#include "xray/job/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <future>

#include "io/frame_reader.hpp"
#include "ringlet/xray/combine.hpp"
#include "xray/job/merging_writer.hpp"
#include "xray/job/monitors.hpp"
#include "xray/job/output_names.hpp"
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

Engines start_engines(const JobOptions& options, const Inputs& inputs, std::size_t passes,
                      const std::optional<NexusStatus>& earlier, compute::Profiler* profiler) {
  const compute::Profiler::Scope scope(profiler, "start devices");
  const io::FrameFileInfo info = inputs.first_file().info();
  const std::size_t total = inputs.selection().count;
  const std::size_t done = earlier ? earlier->stored_rows * std::min(options.sum, total) : 0;
  const Workload workload{info.shape, info.dtype, passes * (total - std::min(done, total)),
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

// One result of a job, with all that lies between the frames and its files.
struct Product {
  Product(const JobOptions& options, const std::deque<Inputs>& inputs)
      : parts(pair_up(options, inputs)), outputs(parts), merging(outputs, parts.size()) {}

  static Parts pair_up(const JobOptions& options, const std::deque<Inputs>& inputs) {
    Parts parts;
    for (JobOptions& part : parts_of(options)) {
      parts.push_back({std::move(part), inputs[parts.size()]});
    }
    return parts;
  }

  void read_setups() {
    for (Part& part : parts) part.setup = read_setup(part.options, part.inputs);
    share_bins(parts);
  }

  void build_plans() {
    for (const Part& part : parts) {
      try {
        plans.push_back(build_plan(part.options, part.inputs, part.setup));
      } catch (const ArgumentError& error) {
        if (parts.size() == 1) throw;
        throw ArgumentError(fmt::format("{}: {}", part.options.poni, error.what()));
      }
    }
  }

  void connect(const Queues& queues, std::size_t group) {
    const bool merges = parts.size() > 1;
    for (std::size_t k = 0; k < parts.size(); ++k) {
      const Part& part = parts[k];
      integrators.emplace_back();
      for (const std::optional<compute::Queue>& queue : queues) {
        integrators.back().push_back(make_integrator(part.options, part.setup, plans[k], queue));
      }
      double factor = part.options.normalization;
      if (merges && part.options.solid_angle) factor *= pixel_solid_angle(part.setup.geometry);
      PatternWriter& next = merges ? static_cast<PatternWriter&>(merging) : outputs;
      writers.push_back(
          group > 1 || factor != 1 ? &summing.emplace_back(next, plans[k], group, factor) : &next);
    }
  }

  Parts parts;
  Outputs outputs;
  MergingWriter merging;
  std::deque<SummingWriter> summing;
  // For each part:
  std::vector<Plan> plans;
  std::vector<std::vector<Integrator>> integrators;
  std::vector<PatternWriter*> writers;
};

void require_own_name(const JobOptions& options) {
  if (options.output.empty() || options.output_1d.empty()) return;
  if (resolved(options.output) != resolved(options.output_1d)) return;
  throw ArgumentError(
      fmt::format("--output-1d would replace {}; give it another name", options.output));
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

  // A GPU's driver takes as long to start as the plan takes to build.
  std::future<Engines> starting = std::async(std::launch::async, [&] {
    return start_engines(options, inputs.front(), inputs.size() * wanted.size(), earlier, profiler);
  });
  const Parts& parts = products.front().parts;
  std::deque<SelectedFrames> sources;
  for (const Part& part : parts) sources.emplace_back(part.options, part.inputs);
  for (Product& product : products) {
    timed(profiler, "read setup", [&] { product.read_setups(); });
    product.outputs.identify();
  }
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
    product.connect(engines.queues, group);
    const std::size_t first_row = timed(
        profiler, "open output", [&] { return product.outputs.open(product.plans, engines.name); });
    report.earlier_frames = std::min(report.earlier_frames, first_row * group);
  }
  for (const Part& part : parts) add_notes(part.setup.notes, report);
  note_circumstances(options, earlier, engines.queues.size(), report);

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
