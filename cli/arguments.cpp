#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "commands.hpp"
#include "core/text.hpp"
#include "ringlet/core/error.hpp"
#include "ringlet/core/version.hpp"

namespace ringlet::cli {
namespace {

using Words = std::vector<std::string>;

// CLI11's own conversions read 010 as octal and let "nan" through.
double to_number(const std::string& flag, const std::string& text) {
  const std::optional<double> value = parse_number(text);
  if (value && std::isfinite(*value)) return *value;
  throw ArgumentError(fmt::format("{} needs a number, not '{}'", flag, text));
}

std::size_t to_count(const std::string& flag, const std::string& text) {
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size()) return value;
  throw ArgumentError(fmt::format("{} needs a whole number of 0 or more, not '{}'", flag, text));
}

// Declares the flags of one command.
class Flags {
 public:
  explicit Flags(CLI::App* app) : app_(app) {}

  void heading(const std::string& title) { app_->option_defaults()->group(title); }

  CLI::Option* on(const std::string& flag, bool& target, const std::string& help) {
    return app_->add_flag(flag, target, help)->disable_flag_override();
  }

  CLI::Option* word(const std::string& flag, const std::string& type, const std::string& help,
                    const std::function<void(const std::string&)>& take) {
    return words(flag, type, help, [take](const Words& given) { take(given[0]); });
  }

  CLI::Option* text(const std::string& flag, const std::string& type, std::string& target,
                    const std::string& help) {
    return word(flag, type, help, [&target](const std::string& given) { target = given; });
  }

  CLI::Option* list(const std::string& flag, const std::string& type, Words& target,
                    const std::string& help) {
    return words(flag, type, help, [&target](const Words& given) { target = given; })
        ->expected(1, -1)
        ->allow_extra_args()
        ->option_text(type);
  }

  CLI::Option* count(const std::string& flag, std::size_t& target, const std::string& help) {
    return word(flag, "N", help,
                [flag, &target](const std::string& given) { target = to_count(flag, given); });
  }

  CLI::Option* number(const std::string& flag, const std::string& type, const std::string& help,
                      const std::function<void(double)>& take) {
    return word(flag, type, help,
                [flag, take](const std::string& given) { take(to_number(flag, given)); });
  }

  CLI::Option* range(const std::string& flag, std::optional<xray::Range>& target,
                     const std::string& help) {
    const auto take = [flag, &target](const Words& given) {
      target = {to_number(flag, given[0]), to_number(flag, given[1])};
    };
    return words(flag, "LO HI", help, take)->type_size(2);
  }

  /// A flag that is known from elsewhere, and better refused by name.
  void refuse(const std::string& flag, const std::string& reason) {
    word(flag, "", "", [reason](const std::string&) { throw ArgumentError(reason); })->group("");
  }

 private:
  CLI::Option* words(const std::string& flag, const std::string& type, const std::string& help,
                     const std::function<void(const Words&)>& take) {
    const auto check = [flag, take](const Words& given) {
      // An unset shell variable must not pass for a flag that was left out.
      if (std::ranges::count(given, "") > 0) {
        throw ArgumentError(fmt::format("{} was given an empty value", flag));
      }
      if (flag.starts_with('-') && given[0].starts_with("--")) {
        throw ArgumentError(fmt::format("{} needs a value before {}", flag, given[0]));
      }
      take(given);
      return true;
    };
    return app_->add_option(flag, check, help)->type_name(type)->option_text(type);
  }

  CLI::App* app_;
};

void declare_bins(Flags& flags, xray::JobOptions& job) {
  xray::PlanOptions& plan = job.plan;
  flags.heading("Bins");
  CLI::Option* bins = flags.count("--bins", plan.bins, "Evenly spaced bins [1000]");
  CLI::Option* log_bins = flags.word("--log-bins", "N", "Bins in a geometric series",
                                     [&plan](const std::string& given) {
                                       plan.bins = to_count("--log-bins", given);
                                       plan.logarithmic = true;
                                     });
  log_bins->excludes(bins);
  flags.text("--edges", "FILE", job.edges, "A list of bin edges")->excludes(bins, log_bins);
  flags.word("--unit", "UNIT", "q_nm^-1, q_A^-1, 2th_deg, r_mm, d_A, ... [q_nm^-1]",
             [&plan](const std::string& given) { plan.unit = xray::parse_unit(given); });
  flags.range("--range", plan.range, "The outer edges, in that unit [all pixels]");
  flags.range("--sector", plan.sector, "Only these azimuths, in degrees");
  flags.word("--split", "HOW", "Pixel splitting: none, bbox or full [bbox]",
             [&plan](const std::string& given) { plan.split = xray::parse_split(given); });
  flags.refuse("--azimuth-bins", "--azimuth-bins is not supported; integrate each --sector alone");
}

void declare_corrections(Flags& flags, xray::JobOptions& job) {
  flags.heading("Corrections");
  flags.list("--mask", "FILE", job.masks, "Leave out its non-zero pixels; may be repeated")
      ->allow_extra_args(false)
      ->expected(1)
      ->take_all();
  flags.list("--dark", "FILE...", job.darks, "Subtract the mean of these frames");
  CLI::Option* flat = flags.list("--flat", "FILE...", job.flats, "Divide by their mean");
  flags.on("--force-flat", job.force_flat, "Even if the detector has applied one")->needs(flat);
  flags.text("--absorption", "FILE", job.absorption, "Divide by this image");
  flags.number("--polarization", "F", "Correct for this polarization factor, -1 to 1",
               [&job](double factor) { job.polarization = {factor}; });
  const auto dummy = [&job]() -> Dummy& { return job.dummy ? *job.dummy : job.dummy.emplace(); };
  CLI::Option* value =
      flags.number("--dummy", "V", "Leave out this value, in place of the default markers",
                   [dummy](double given) { dummy().value = given; });
  flags
      .number("--dummy-tolerance", "D", "And values up to D away from it",
              [dummy](double given) { dummy().tolerance = given; })
      ->needs(value);
  flags.number("--normalization", "F", "Divide all intensities by F",
               [&job](double factor) { job.normalization = factor; });
  flags.text("--monitor", "KEY", job.monitor,
             "Divide each frame by a header key, /dataset or file.h5::/dataset");
}

void declare_integrate(CLI::App* app, IntegrateCommand& command) {
  xray::JobOptions& job = command.job;
  Flags flags(app);
  flags.list("input", "INPUT...", job.inputs, "Files, folders or file.h5::/dataset")->required();
  flags.heading("Input");
  flags.text("--poni", "FILE", job.poni, "The geometry [that of the master file]");
  flags.word("--frames", "A:B[:STEP]", "Only these frames, as a Python slice",
             [&job](const std::string& given) { job.frames = xray::parse_frame_slice(given); });
  flags.count("--sum", job.sum, "One pattern for every N frames");
  flags.on("--skip-missing", job.skip_missing, "Give missing frames NaN instead of failing");
  flags.refuse("--config", "--config is not supported; give --poni and the options as flags");

  flags.heading("Output");
  flags.text("-o,--output", "FILE", job.output,
             ".xy, .xye, .dat, .txt, .nxs or .h5 [standard output]");
  flags.text("--plot", "FILE", job.plot, "Draw the pattern or a waterfall, as .png or .svg");
  flags.on("--save-sums", job.save_sums, "Store each bin's sums in the NeXus file too");
  flags.on("--resume", job.resume, "Finish an interrupted NeXus file");
  flags.on("--overwrite", job.overwrite, "Replace existing output");
  flags.on("-q,--quiet", command.quiet, "No progress bar and no closing line");

  declare_bins(flags, job);
  declare_corrections(flags, job);
  app->add_flag_callback(
      "--no-solid-angle", [&job] { job.solid_angle = false; }, "Leave the solid angle uncorrected");

  flags.heading("Computation");
  flags.word("--errors", "MODEL", "none, poisson, counts or azimuthal [none]",
             [&job](const std::string& given) { job.errors = xray::parse_error_model(given); });
  flags.word("--precision", "WORD", "single or double [single]",
             [&job](const std::string& given) { job.precision = xray::parse_precision(given); });
  flags.text("--device", "DEVICE", job.device, "auto, cpu, gpu, opencl:N or a comma list [auto]");
  flags.on("--profile", job.profile, "Print where the time went");
  flags.text("--profile-log", "FILE", job.profile_log, "Log every stage, kernel and transfer");
  const auto only_mean = [](const std::string& given) {
    if (given == "mean") return;
    throw ArgumentError(fmt::format("--average {} is not supported; only mean is", given));
  };
  flags.word("--average", "", "", only_mean)->group("");
}

DType parse_pixel_type(const std::string& name) {
  for (const DType dtype : {DType::uint8, DType::uint16, DType::uint32}) {
    if (name == to_string(dtype)) return dtype;
  }
  throw ArgumentError(fmt::format("--dtype must be uint8, uint16 or uint32, not '{}'", name));
}

struct Sample {
  std::string detector = "Eiger2_1M";
  std::string calibrant = "LaB6";
};

void declare_simulate(CLI::App* app, SimulateCommand& command, Sample& sample) {
  xray::ScanOptions& scan = command.scan;
  Flags flags(app);
  flags.text("-o,--output", "FILE", scan.master_path, "The master, such as scan_master.h5")
      ->required();
  flags.text("--detector", "NAME", sample.detector, "A detector model [Eiger2_1M]");
  flags.text("--calibrant", "NAME", sample.calibrant, "LaB6, CeO2, Si or AgBh [LaB6]");
  flags.count("--frames", scan.frames, "The length of the scan [1]");
  flags.word("--dtype", "TYPE", "uint8, uint16 or uint32 [uint16]",
             [&scan](const std::string& given) { scan.simulator.dtype = parse_pixel_type(given); });
  flags.word("--seed", "N", "Of the noise [0]", [&scan](const std::string& given) {
    scan.simulator.seed = to_count("--seed", given);
  });
  flags.count("--frames-per-file", scan.frames_per_file, "In each data file [1000]");
  flags.count("--distinct-frames", scan.distinct_frames, "Draw only N frames and repeat them");
  flags.on("--overwrite", scan.overwrite, "Replace existing files");
  flags.on("-q,--quiet", command.quiet, "No closing line");
}

// The words as a shell would take them back.
std::string quote(const Words& words) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%^";
  std::string line = "ringlet";
  for (const std::string& word : words) {
    const bool bare = !word.empty() && word.find_first_not_of(plain) == std::string::npos;
    line += bare ? " " : " '";
    for (const char letter : word) line += letter == '\'' ? "'\\''" : std::string(1, letter);
    line += bare ? "" : "'";
  }
  return line;
}

}  // namespace

Command parse_arguments(int count, const char* const* arguments) {
  const Words words(arguments + std::min(count, 1), arguments + count);
  if (words.empty() || !words[0].starts_with('-')) {
    const Words known{"devices", "info", "simulate", "integrate"};
    if (words.empty() || std::ranges::count(known, words[0]) == 0) {
      throw ArgumentError(fmt::format(
          "{}; use devices, info, simulate or integrate, or see 'ringlet --help'",
          words.empty() ? "a command is needed" : "there is no command '" + words[0] + "'"));
    }
  }

  CLI::App app("Turns X-ray detector frames into diffraction patterns.", "ringlet");
  app.set_version_flag("--version", fmt::format("ringlet {}", version()), "Print the version");
  app.require_subcommand(1);

  DevicesCommand devices;
  CLI::App* devices_app = app.add_subcommand("devices", "List the OpenCL devices");
  Flags(devices_app).on("--json", devices.json, "As a JSON array");
  Flags(devices_app).on("--self-test", devices.self_test, "Check transfers and a kernel on each");

  InfoCommand info;
  CLI::App* info_app = app.add_subcommand("info", "Describe frame files and PONI files");
  Flags(info_app).list("file", "FILE...", info.inputs, "Files or file.h5::/dataset")->required();

  SimulateCommand simulate;
  Sample sample;
  CLI::App* simulate_app =
      app.add_subcommand("simulate", "Write a calibrant scan and its geometry");
  declare_simulate(simulate_app, simulate, sample);

  IntegrateCommand integrate;
  declare_integrate(app.add_subcommand("integrate", "Integrate frames azimuthally"), integrate);

  try {
    app.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::CallForVersion& call) {
    return PrintCommand{fmt::format("{}\n", call.what())};
  } catch (const CLI::Success&) {
    return PrintCommand{app.help()};
  } catch (const CLI::ParseError& error) {
    const std::string command = words[0].starts_with('-') ? "" : words[0] + " ";
    throw ArgumentError(fmt::format("{}; see 'ringlet {}--help'", error.what(), command));
  }

  if (devices_app->parsed()) return devices;
  if (info_app->parsed()) return info;
  if (simulate_app->parsed()) {
    simulate.scan.experiment = xray::calibrant_experiment(xray::find_detector(sample.detector),
                                                          xray::find_calibrant(sample.calibrant));
    return simulate;
  }
  integrate.job.command = quote(words);
  return integrate;
}

}  // namespace ringlet::cli
