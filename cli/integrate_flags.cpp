#include <numbers>

#include "flags.hpp"
#include "xray/plan/unit_traits.hpp"

namespace ringlet::cli {
namespace {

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
  flags.on("--flip-mask", job.mask_change.flip,
           "Its rows are in the opposite order to the frames'");
  flags.on("--invert-mask", job.mask_change.invert, "It is zero where a pixel is left out");
  flags.on("--force-mask", job.force_masks, "Even if the first frame's dead pixels contradict it");
  flags.list("--dark", "FILE...", job.darks, "Subtract the mean of these frames");
  flags.list("--flat", "FILE...", job.flats, "Divide by their mean");
  flags.on("--force-flat", job.force_flat, "Even if the detector has applied one");
  later.emplace_back([](const xray::JobOptions& whole) {
    if (whole.force_flat && whole.flats.empty()) throw ArgumentError("--force-flat needs --flat");
  });
  flags.text("--absorption", "FILE", job.absorption, "Divide by this image");
  flags.number("--polarization", "F", "Correct for this polarization factor, -1 to 1",
               [&job](double factor) { job.polarization = {factor}; });
  flags.number("--dummy", "V", "Leave out this value, beside the default markers",
               [&job](double given) { job.markers.dummy = Dummy{given}; });
  flags.number("--dummy-tolerance", "D", "And values up to D away from it",
               refine(later, [](xray::JobOptions& whole, double given) {
                 if (!whole.markers.dummy) throw ArgumentError("--dummy-tolerance needs --dummy");
                 whole.markers.dummy->tolerance = given;
               }));
  flags.on("--keep-markers", job.markers.keep_markers,
           "Take the default markers and overloads as data");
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

}  // namespace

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
  flags.word(
      "--orientation", "N", "Of the detector, from 1 to 4 [the geometry's]",
      [&job](const std::string& given) { job.orientation = xray::parse_orientation(given); });
  flags.number("--wavelength", "ANGSTROMS", "In place of the geometry's",
               [&job](double given) { job.wavelength = given / 1e10; });
  flags.repeated("--poses", "FILE", "A table of each frame's distance, rot2, energy, ...",
                 [&job](const Words& given) { job.pose_files = given; });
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
  flags.word("--errors", "MODEL", "none, poisson, floored, counts, azimuthal or hybrid [none]",
             [&job](const std::string& given) { job.errors = xray::parse_error_model(given); });
  flags.on("--covariance", job.plan.covariance, "Also that of bins which share pixels");
  declare_average(flags, job.average, command.refinements);
  flags.word("--precision", "WORD", "single or double [single]",
             [&job](const std::string& given) { job.precision = xray::parse_precision(given); });
  flags.word("--planning", "WHEN", "A plan for each of --poses: auto, always or never [auto]",
             [&job](const std::string& given) { job.planning = xray::parse_planning(given); });
  flags.text("--device", "DEVICE", job.device, "auto, cpu, gpu, opencl:N or a comma list [auto]");
  flags.on("--no-mpi", command.no_mpi, "Work alone, even under mpirun or srun");
  flags.on("--profile", job.profile, "Print where the time went");
  flags.text("--profile-log", "FILE", job.profile_log, "Log every stage, kernel and transfer");
}

}  // namespace ringlet::cli
