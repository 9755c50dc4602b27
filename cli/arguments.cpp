#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <numbers>

#include "commands.hpp"
#include "core/text.hpp"
#include "ringlet/core/error.hpp"
#include "ringlet/core/version.hpp"
#include "xray/plan/unit_traits.hpp"

namespace ringlet::cli {
namespace {

using Words = std::vector<std::string>;
using Numbers = std::vector<double>;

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

  template <class Count>
  CLI::Option* count(const std::string& flag, Count& target, const std::string& help) {
    return word(flag, "N", help,
                [flag, &target](const std::string& given) { target = to_count(flag, given); });
  }

  CLI::Option* number(const std::string& flag, const std::string& type, const std::string& help,
                      const std::function<void(double)>& take) {
    return word(flag, type, help,
                [flag, take](const std::string& given) { take(to_number(flag, given)); });
  }

  /// From `least` to `most` numbers.
  CLI::Option* numbers(const std::string& flag, const std::string& type, int least, int most,
                       const std::string& help, const std::function<void(const Numbers&)>& take) {
    const auto convert = [flag, take](const Words& given) {
      Numbers values;
      for (const std::string& word : given) values.push_back(to_number(flag, word));
      take(values);
    };
    return words(flag, type, help, convert)->expected(least, most)->allow_extra_args(most > least);
  }

  template <class Pair>
  CLI::Option* range(const std::string& flag, std::optional<Pair>& target, const std::string& help,
                     const std::string& type = "LO HI") {
    const auto take = [flag, &target](const Words& given) {
      target = {to_number(flag, given[0]), to_number(flag, given[1])};
    };
    return words(flag, type, help, take)->type_size(2);
  }

  /// Exactly `size` words of different kinds.
  CLI::Option* tuple(const std::string& flag, const std::string& type, int size,
                     const std::string& help, const std::function<void(const Words&)>& take) {
    return words(flag, type, help, take)->type_size(size);
  }

  /// One word each time that the flag is given.
  CLI::Option* repeated(const std::string& flag, const std::string& type, const std::string& help,
                        const std::function<void(const Words&)>& take) {
    return words(flag, type, help, take)->take_all();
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

// A flag's action that waits until the configuration has been read.
template <class Action>
auto refine(Refinements& later, Action action) {
  return [&later, action](const auto& given) {
    later.emplace_back([action, given](xray::JobOptions& job) { action(job, given); });
  };
}

// A flag may rely on those declared before it: CLI11 takes them in that order.
void declare_second_axis(Flags& flags, xray::JobOptions& job) {
  xray::PlanOptions& plan = job.plan;
  const auto set_rows = [&plan](const std::string& flag, const std::string& count,
                                xray::Unit unit) {
    plan.rows = {to_count(flag, count), unit};
    if (plan.rows->bins == 0) throw ArgumentError(flag + " needs at least 1 bin");
  };
  flags.heading("Cakes, maps and cuts");
  CLI::Option* cake = flags.word("--azimuth-bins", "N", "A cake of N sectors, within --sector",
                                 [set_rows](const std::string& given) {
                                   set_rows("--azimuth-bins", given, xray::Unit::chi_deg);
                                 });
  flags.word(
      "--azimuth-cut", "0|180", "Where azimuths jump [180]", [&job](const std::string& given) {
        if (given != "0" && given != "180") {
          throw ArgumentError(fmt::format("--azimuth-cut must be 0 or 180, not '{}'", given));
        }
        job.plan.cut_at_zero = given == "0";
        job.names_azimuth_cut = true;
      });
  flags
      .tuple("--map", "UNIT N", 2, "A map with N rows in this second unit",
             [set_rows](const Words& given) {
               set_rows("--map", given[1], xray::parse_unit(given[0]));
             })
      ->excludes(cake);
  const auto limit = [&plan](const Words& given) {
    const xray::Unit unit = xray::parse_unit(given[0]);
    xray::Rows& rows = plan.rows ? *plan.rows : plan.rows.emplace(xray::Rows{0, unit});
    if (rows.unit != unit) {
      throw ArgumentError(
          fmt::format("--within needs the unit of --map, {}", to_string(rows.unit)));
    }
    rows.range = {to_number("--within", given[1]), to_number("--within", given[2])};
  };
  flags.tuple("--within", "UNIT LO HI", 3, "Only this range of a second unit", limit)
      ->excludes(cake);
}

xray::Grazing& film_of(xray::JobOptions& job, const std::string& flag) {
  if (traits(job.plan.unit).is_grazing()) return job.plan.grazing;
  throw ArgumentError(flag + " needs a --unit of qip or qoop, such as qip_nm^-1");
}

void declare_film(Flags& flags, Refinements& later) {
  constexpr double degree = std::numbers::pi / 180;
  flags.number("--incidence", "DEGREES", "Of the beam on a film, for qip and qoop [0]",
               refine(later, [](xray::JobOptions& job, double angle) {
                 film_of(job, "--incidence").incidence = angle * degree;
               }));
  flags.number("--tilt", "DEGREES", "Of that film about the beam [0]",
               refine(later, [](xray::JobOptions& job, double angle) {
                 film_of(job, "--tilt").tilt = angle * degree;
               }));
  flags.word("--sample-orientation", "N", "Of that film, from 1 to 8 [1]",
             refine(later, [](xray::JobOptions& job, const std::string& given) {
               const std::size_t number = to_count("--sample-orientation", given);
               film_of(job, "--sample-orientation").sample_orientation =
                   static_cast<int>(std::min<std::size_t>(number, 9));
             }));
}

xray::SigmaClip& clipping_of(xray::JobOptions& job, const std::string& flag) {
  if (auto* chosen = std::get_if<xray::SigmaClip>(&job.average)) return *chosen;
  throw ArgumentError(flag + " needs --average sigma-clip");
}

void declare_average(Flags& flags, xray::Average& average, Refinements& later) {
  flags.word("--average", "HOW", "mean, sigma-clip or median [mean]",
             [&average](const std::string& given) { average = xray::parse_average(given); });
  flags.number("--clip-threshold", "T", "In standard deviations [5]",
               refine(later, [](xray::JobOptions& job, double given) {
                 clipping_of(job, "--clip-threshold").threshold = given;
               }));
  flags.word("--clip-rounds", "N", "At most so many [5]",
             refine(later, [](xray::JobOptions& job, const std::string& given) {
               clipping_of(job, "--clip-rounds").rounds = to_count("--clip-rounds", given);
             }));
  flags.tuple("--quantiles", "LO HI", 2, "The mean between these, from 0 to 1, for the median",
              refine(later, [](xray::JobOptions& job, const Words& given) {
                if (!std::holds_alternative<xray::Quantiles>(job.average)) {
                  throw ArgumentError("--quantiles needs --average median");
                }
                job.average = xray::Quantiles{to_number("--quantiles", given[0]),
                                              to_number("--quantiles", given[1])};
              }));
}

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
  flags.word("--split", "HOW", "Pixel splitting: none, bbox, full or exact [bbox]",
             [&plan](const std::string& given) { plan.split = xray::parse_split(given); });
  declare_second_axis(flags, job);
}

void declare_corrections(Flags& flags, xray::JobOptions& job, Refinements& later) {
  flags.heading("Corrections");
  flags.list("--mask", "FILE", job.masks, "Leave out its non-zero pixels; may be repeated")
      ->allow_extra_args(false)
      ->expected(1)
      ->take_all();
  flags.list("--dark", "FILE...", job.darks, "Subtract the mean of these frames");
  flags.list("--flat", "FILE...", job.flats, "Divide by their mean");
  flags.on("--force-flat", job.force_flat, "Even if the detector has applied one");
  later.emplace_back([](const xray::JobOptions& whole) {
    if (whole.force_flat && whole.flats.empty()) throw ArgumentError("--force-flat needs --flat");
  });
  flags.text("--absorption", "FILE", job.absorption, "Divide by this image");
  flags.number("--polarization", "F", "Correct for this polarization factor, -1 to 1",
               [&job](double factor) { job.polarization = {factor}; });
  flags.number("--dummy", "V", "Leave out this value, in place of the default markers",
               [&job](double given) { job.dummy = Dummy{given}; });
  flags.number("--dummy-tolerance", "D", "And values up to D away from it",
               refine(later, [](xray::JobOptions& whole, double given) {
                 if (!whole.dummy) throw ArgumentError("--dummy-tolerance needs --dummy");
                 whole.dummy->tolerance = given;
               }));
  flags.on("--sensor-efficiency", job.sensor_efficiency, "Correct for slanting rays' longer path");
  flags.text("--sensor", "MATERIAL", job.sensor.material, "Si, Ge, GaAs, CdTe, Se or Gd2O2S");
  const auto positive = [&](const std::string& flag, double& target, const std::string& help) {
    flags.number(flag, "X", help, [flag, &target](double given) {
      if (!(given > 0))
        throw ArgumentError(fmt::format("{} must be positive, not {}", flag, given));
      target = given;
    });
  };
  positive("--sensor-thickness", job.sensor.thickness, "In metres");
  positive("--sensor-mu", job.sensor.mu, "Its attenuation per metre [the material's]");
  flags.number("--normalization", "F", "Divide all intensities by F",
               [&job](double factor) { job.normalization = factor; });
  flags.text("--monitor,--monitor-name", "KEY", job.monitor,
             "Divide each frame by a header key, /dataset or file.h5::/dataset");
}

void declare_integrate(CLI::App* app, IntegrateCommand& command) {
  xray::JobOptions& job = command.job;
  Flags flags(app);
  flags.list("input", "INPUT...", job.inputs, "Files, folders or file.h5::/dataset")->required();
  flags.heading("Input");
  flags.repeated("--poni", "FILE", "The geometry [the master's]; one for each input merges them",
                 [&job](const Words& given) {
                   job.poni = given.front();
                   job.further_ponis.assign(given.begin() + 1, given.end());
                 });
  flags.word("--frames", "A:B[:STEP]", "Only these frames, as a Python slice",
             [&job](const std::string& given) { job.frames = xray::parse_frame_slice(given); });
  flags.count("--sum", job.sum, "One pattern for every N frames");
  flags.on("--skip-missing", job.skip_missing, "Give missing frames NaN instead of failing");
  flags.text("--config,-j,--json", "FILE", command.worker.config,
             "pyFAI's worker JSON; flags replace its settings");
  flags.on("--no-gui", command.worker.no_gui, "pyFAI-integrate's defaults for that and for -o");

  flags.heading("Output");
  flags.text(
      "-o,--output", "FILE", job.output,
      ".xy, .xye, .dat, .txt, .chi, .fxye, .edf, .azim, .tif, .nxs or .h5 [standard output]");
  flags.text("--output-1d", "FILE", job.output_1d,
             "Beside a cake, the 1D pattern of the same read");
  flags.on("--cansas", job.cansas, "Store 1D patterns as NXcanSAS");
  flags.text("--plot", "FILE", job.plot,
             "Draw the pattern, a waterfall or the cake, as .png or .svg");
  flags.on("--save-sums", job.save_sums, "Store each bin's sums in the NeXus file too");
  flags.on("--resume", job.resume, "Finish an interrupted NeXus file");
  flags.on("--overwrite", job.overwrite, "Replace existing output");
  flags.on("-q,--quiet", command.quiet, "No progress bar and no closing line");

  declare_bins(flags, job);
  declare_film(flags, command.refinements);
  declare_corrections(flags, job, command.refinements);
  app->add_flag_callback(
      "--no-solid-angle", [&job] { job.solid_angle = false; }, "Leave the solid angle uncorrected");

  flags.heading("Computation");
  flags.word("--errors", "MODEL", "none, poisson, counts, azimuthal or hybrid [none]",
             [&job](const std::string& given) { job.errors = xray::parse_error_model(given); });
  flags.on("--covariance", job.plan.covariance, "Also that of bins which share pixels");
  declare_average(flags, job.average, command.refinements);
  flags.word("--precision", "WORD", "single or double [single]",
             [&job](const std::string& given) { job.precision = xray::parse_precision(given); });
  flags.text("--device", "DEVICE", job.device, "auto, cpu, gpu, opencl:N or a comma list [auto]");
  flags.on("--profile", job.profile, "Print where the time went");
  flags.text("--profile-log", "FILE", job.profile_log, "Log every stage, kernel and transfer");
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

void declare_options(Flags& flags, const particles::detail::Options& options,
                     particles::detail::Request& request) {
  using particles::detail::Kind;
  for (const particles::detail::Option& option : options) {
    if (option.help.empty()) continue;
    std::string flag = "--" + option.name;
    std::ranges::replace(flag, '_', '-');
    const auto take = [&request, name = option.name](const auto& given) {
      request.settings[name] = given;
    };
    if (option.kind == Kind::word) {
      flags.word(flag, option.usage, option.help, take);
    } else if (option.kind == Kind::images) {
      flags.list(flag, option.usage, request.images[option.name].files, option.help);
    } else if (option.kind == Kind::rows) {
      flags.numbers(flag, option.usage, 1, -1, option.help, take)->allow_extra_args()->take_all();
    } else {
      const bool is_list =
          option.kind == Kind::vector || option.kind == Kind::box || option.kind == Kind::range;
      flags.numbers(flag, option.usage, 1, is_list ? 6 : 1, option.help, take);
    }
  }
}

void declare_drawing(Flags& flags, ParticlesCommand& command) {
  Drawing& drawing = command.drawing;
  flags.on("--window", command.window, "Watch it: drag, scroll, space, right arrow, R, Esc");
  flags.text("--png", "FILE", drawing.png, "Draw the last step; no display is needed");
  flags.heading("Drawing");
  flags.count("--png-every", drawing.png_every, "Draw every Nth step as FILE_0000.png, ...");
  flags.count("--width", drawing.width, "In pixels [1280]");
  flags.count("--height", drawing.height, "[720]");
  flags.text("--style", "WORD", drawing.style, "points, spheres or line");
  flags.number("--size", "S", "In pixels, or a sphere's diameter",
               [&drawing](double size) { drawing.size = size; });
  flags.text("--colour-by", "NAME", drawing.colour_by, "An attribute, x, y, z, speed or none");
  flags.range("--colour-range", drawing.colour_range, "The ends of the legend");
  flags.count("--trails", drawing.trails, "Their length in frames, or 0");
  flags.count("--steps-per-frame", drawing.steps_per_frame, "Of the window and the trails");
  flags.range("--angles", drawing.angles, "The camera's, in degrees", "AZIMUTH ELEVATION");
}

void declare_model(CLI::App* app, const particles::detail::ModelType& model,
                   ParticlesCommand& command) {
  command.model = &model;
  Flags flags(app);
  flags.heading("Start");
  if (std::ranges::count(model.options, "input", &particles::detail::Option::name) == 0) {
    flags.text("--input", "FILE", command.request.input,
               "CSV, NumPy or H5MD; a trajectory of this model is continued");
  }
  declare_options(flags, particles::detail::start_options(model), command.request);
  flags.heading("Model");
  declare_options(flags, model.options, command.request);

  particles::RunOptions& run = command.run;
  flags.heading("Run");
  CLI::Option* steps =
      flags.count("--steps", run.steps, "[to the model's end, or 1000; in a window, no end]");
  flags.number("--time", "T", "Run for so long", [&run](double time) { run.time = time; })
      ->excludes(steps);
  flags.text("--device", "DEVICE", command.device, "auto, cpu, gpu or opencl:N [auto]");
  flags.heading("Output");
  CLI::Option* output =
      flags.text("-o,--output", "FILE", run.output,
                 ".h5, .h5md or .ply; for VTK .pvd, or .vtp with the last step alone");
  flags.count("--every", run.every, "Steps between its frames [a hundredth of the run]")
      ->needs(output);
  flags.list("--attributes", "NAME...", run.attributes, "Beside position and id [all]")
      ->needs(output);
  flags
      .list("--diagram", "FILE...", command.diagrams, "Of a gas or a sweep, as .csv, .png or .svg")
      ->take_all();
  flags.on("--overwrite", run.overwrite, "Replace existing output");
  flags.on("-q,--quiet", command.quiet, "No progress bar, table or closing line");
  declare_drawing(flags, command);
  app->callback([app, &command] {
    if (command.window || !command.drawing.png.empty()) return;
    for (const CLI::Option* option : app->parse_order()) {
      if (option->get_group() != "Drawing") continue;
      throw ArgumentError(fmt::format("{} needs --window or --png", option->get_name()));
    }
  });
}

/// Only the model that `words` name gets its flags.
CLI::App* declare_particles(CLI::App& parent, const Words& words, ParticlesCommand& command) {
  CLI::App* app = parent.add_subcommand("particles", "Simulate particles, and draw them");
  app->require_subcommand(1);
  Words names;
  for (const particles::detail::ModelType& model : particles::detail::model_types()) {
    CLI::App* model_app = app->add_subcommand(model.name, model.summary)->group("Models");
    if (words.size() > 1 && words[1] == model.name) declare_model(model_app, model, command);
    names.push_back(model.name);
  }
  const bool asks_help = words.size() > 1 && (words[1] == "-h" || words[1] == "--help");
  if (words[0] != "particles" || command.model != nullptr || asks_help) return app;
  throw ArgumentError(fmt::format("particles needs one of the models {}{}", fmt::join(names, ", "),
                                  words.size() > 1 ? fmt::format(", not '{}'", words[1]) : ""));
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
    const Words known{"devices", "info", "simulate", "integrate", "particles"};
    if (words.empty() || std::ranges::count(known, words[0]) == 0) {
      throw ArgumentError(fmt::format(
          "{}; use devices, info, simulate, integrate or particles, or see 'ringlet --help'",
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

  ParticlesCommand particles;
  const CLI::App* particles_app = declare_particles(app, words, particles);

  try {
    app.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::CallForVersion& call) {
    return PrintCommand{fmt::format("{}\n", call.what())};
  } catch (const CLI::Success&) {
    return PrintCommand{app.help()};
  } catch (const CLI::ParseError& error) {
    std::string command = words[0].starts_with('-') ? "" : words[0] + " ";
    if (particles.model != nullptr) command += particles.model->name + " ";
    throw ArgumentError(fmt::format("{}; see 'ringlet {}--help'", error.what(), command));
  }

  if (devices_app->parsed()) return devices;
  if (info_app->parsed()) return info;
  if (particles_app->parsed()) return particles;
  if (simulate_app->parsed()) {
    simulate.scan.experiment = xray::calibrant_experiment(xray::find_detector(sample.detector),
                                                          xray::find_calibrant(sample.calibrant));
    return simulate;
  }
  integrate.job.command = quote(words);
  for (const CLI::Option* option : app.get_subcommand("integrate")->parse_order()) {
    integrate.worker.flags.insert(fmt::format("--{}", option->get_single_name()));
  }
  return integrate;
}

}  // namespace ringlet::cli
