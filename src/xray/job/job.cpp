#include "xray/job/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <future>

#include "core/together.hpp"
#include "io/frame_reader.hpp"
#include "xray/job/description.hpp"
#include "xray/job/monitors.hpp"
#include "xray/job/notes.hpp"
#include "xray/job/output_names.hpp"
#include "xray/job/product.hpp"
#include "xray/scan/relay.hpp"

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
  explicit SelectedFrames(const Part& part)
      : part_(part), inputs_(part.inputs), poses_(part.setup.poses) {
    const JobOptions& options = part.options;
    if (!options.monitor.empty()) monitors_.emplace(options.monitor, inputs_, options.skip_missing);
  }

  std::optional<ScanFrame> at(std::size_t position) const override {
    if (position >= inputs_.selection().count) return {};
    const std::size_t number = inputs_.selection()[position];
    const std::size_t entry = inputs_.entry_of(number);
    ScanFrame frame{inputs_.open(entry), number - inputs_.entries()[entry].first_frame};
    // The setup has opened the masters.
    if (!inputs_.entries()[entry].hdf5) check_wavelength(part_.options, part_.setup, frame.file);
    if (monitors_) frame.monitor = monitors_->at(position, frame.file, frame.index);
    if (!poses_.empty()) frame.pose = poses_[number];
    return frame;
  }

 private:
  const Part& part_;
  const Inputs& inputs_;
  const std::vector<Pose>& poses_;
  std::optional<Monitors> monitors_;
};

std::unique_ptr<compute::Profiler> make_profiler(const JobOptions& options) {
  if (!options.profile_log.empty()) {  // The outputs have checked what it replaces.
    return std::make_unique<compute::Profiler>(options.profile_log, true);
  }
  return options.profile ? std::make_unique<compute::Profiler>() : nullptr;
}

template <class Step>
auto suggesting_skip(Step step) {
  try {
    return step();
  } catch (const io::MissingFrameError& error) {
    suggest_skipping(error);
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

std::vector<Scan> scans_of(const std::deque<SelectedFrames>& sources,
                           const std::deque<Product>& products) {
  std::vector<Scan> scans;
  for (std::size_t k = 0; k < sources.size(); ++k) {
    scans.push_back({sources[k]});
    for (const Product& product : products) {
      scans.back().products.push_back({product.integrators[k], product.writers[k]});
    }
  }
  return scans;
}

// Its steps are taken in the order in which they stand here. Those that return text are taken by
// all ranks together, which then get the text of each.
class Job {
 public:
  explicit Job(const JobOptions& options) : options_(options) {}

  // Returns the run to resume, as far as the choice of a device depends on it.
  std::string open_files() {
    const std::vector<JobOptions> wanted = products_of(options_);
    for (const JobOptions& product : wanted) validate(product);
    require_own_name(options_);
    inputs_ = open_inputs(options_);
    report_.selected_frames = inputs_.front().selection().count;
    for (const JobOptions& product : wanted) {
      const std::optional<Outputs>& outputs = products_.emplace_back(product, inputs_).outputs;
      if (outputs && !earlier_) earlier_ = outputs->earlier();
      for (const Part& part : products_.back().parts) all_parts_.push_back(&part);
    }
    for (const Inputs& each : inputs_) {
      if (!options_.skip_missing) suggesting_skip([&] { each.require_data_files(); });
    }
    if (leads()) profiler_ = make_profiler(options_);
    return earlier_ ? fmt::format("{} {}", earlier_->stored_rows, earlier_->device) : "";
  }

  // Returns a digest of the job.
  std::string prepare(const std::string& resumed) {
    if (!leads() && !resumed.empty()) {
      earlier_ = {.device = resumed.substr(resumed.find(' ') + 1),
                  .stored_rows = std::stoull(resumed)};
    }
    // A GPU's driver takes as long to start as the plan takes to build. Only for poses must the
    // choice of a device wait for the setup.
    const auto choose = [&] { return start_engines(all_parts_, earlier_, profiler_.get()); };
    std::future<Engines> starting;
    if (!options_.has_poses()) starting = std::async(std::launch::async, choose);
    for (const Part& part : parts()) sources_.emplace_back(part);
    for (Product& product : products_) {
      timed(profiler_.get(), "read setup", [&] { product.read_setups(); });
      if (product.outputs) product.outputs->identify();
    }
    if (options_.has_poses()) starting = std::async(std::launch::async, choose);
    std::future<void> checking = std::async(std::launch::async, [&] {
      for (const Part& part : parts()) check_first_frame(part.options, part.inputs, part.setup);
    });
    for (Product& product : products_) {
      timed(profiler_.get(), "build plan", [&] { product.build_plans(); });
    }
    checking.get();
    engines_ = starting.get();
    for (Product& product : products_) product.connect(engines_, group());
    return options_.ranks.count() > 1 ? digest() : "";
  }

  const std::string& device() const { return engines_.name; }

  // Returns the first frame to integrate.
  std::string open_outputs(const std::vector<std::string>& digests,
                           const std::vector<std::string>& devices) {
    if (digests[options_.ranks.rank()] != digests.front()) {
      throw ArgumentError(
          "its options or files differ from those of rank 0; give all ranks the same command and "
          "files, or pass --no-mpi if each has a job of its own");
    }
    report_.device = name_of_ranks(devices);
    std::size_t first = report_.selected_frames;
    for (Product& product : products_) {
      if (!product.outputs) continue;
      const compute::Profiler::Scope scope(profiler_.get(), "open output");
      first = std::min(first, product.outputs->open(product.plans, report_.device) * group());
    }
    return std::to_string(first);
  }

  void integrate(std::size_t first) {
    const std::size_t total = report_.selected_frames;
    report_.earlier_frames = first;
    PipelineOptions pipeline{.first_position = first,
                             .skip_missing = options_.skip_missing,
                             .stop = options_.stop,
                             .profiler = profiler_.get(),
                             .ranks = options_.ranks};
    if (options_.progress && leads()) {
      pipeline.progress = [&](std::size_t done) { options_.progress(done, total); };
      pipeline.progress(first);
    }
    report_.startup_seconds = seconds_since(start_);
    if (first == total) return;
    try {
      report_.pipeline =
          suggesting_skip([&] { return run_pipeline(scans_of(sources_, products_), pipeline); });
    } catch (const std::exception& error) {
      if (leads()) throw;
      send_failure(options_.ranks, std::current_exception());
      throw SharedFailure(error.what());
    }
    report_.startup_seconds += report_.pipeline.seconds_to_first_pattern;
    // A stop that comes with the last frame is too late to matter.
    report_.pipeline.stopped = leads() && first + report_.pipeline.frames < total;
  }

  JobReport finish() {
    if (!leads()) return {};
    report_.geometry = parts().front().setup.geometry;
    for (const Part& part : parts()) add_notes(part.setup.notes, report_);
    note_circumstances(options_, earlier_, engines_, report_);
    for (const Part* part : all_parts_) note_slow_poses(*part, engines_, report_);
    // A finished NeXus file stands for a finished run, so the files beside it go first.
    std::vector<Product*> in_order{&products_.front()};
    if (products_.size() > 1) in_order.push_back(&products_.back());
    if (parts().front().options.nexus_beside.empty()) std::ranges::reverse(in_order);
    for (Product* each : in_order) {
      Product& product = *each;
      if (report_.pipeline.stopped && product.outputs) {
        report_.kept_frames = std::clamp(product.outputs->suspend() * group(), report_.kept_frames,
                                         report_.selected_frames);
        continue;
      }
      const compute::Profiler::Scope scope(profiler_.get(), "finish output");
      for (PatternWriter* writer : product.writers) writer->finish();
    }
    report_.seconds = seconds_since(start_);
    if (profiler_) profiler_->flush();
    if (options_.profile) report_.profile = profiler_->table();
    return report_;
  }

 private:
  bool leads() const { return options_.ranks.rank() == 0; }
  const Parts& parts() const { return products_.front().parts; }
  std::size_t group() const { return std::min(options_.sum, report_.selected_frames); }

  std::string digest() const {
    std::string all = options_.plot;
    for (const Product& product : products_) {
      all += product.parts.front().options.output + describe_as_json(product.parts);
    }
    return std::to_string(std::hash<std::string>()(all));
  }

  const JobOptions& options_;
  const Clock::time_point start_ = Clock::now();
  std::unique_ptr<compute::Profiler> profiler_;
  std::deque<Inputs> inputs_;
  std::deque<Product> products_;
  std::vector<const Part*> all_parts_;
  std::optional<NexusStatus> earlier_;
  std::deque<SelectedFrames> sources_;
  Engines engines_;
  JobReport report_;
};

}  // namespace

JobReport integrate_files(const JobOptions& options) {
  const Ranks& ranks = options.ranks;
  Job job(options);
  const auto resumed = together(ranks, [&] { return job.open_files(); });
  const auto digests = together(ranks, [&] { return job.prepare(resumed.front()); });
  const auto devices = together(ranks, [&] { return job.device(); });
  const auto firsts = together(ranks, [&] { return job.open_outputs(digests, devices); });
  job.integrate(std::stoull(firsts.front()));
  return job.finish();
}

}  // namespace ringlet::xray
