#include "flags.hpp"

namespace ringlet::cli {
namespace {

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
  flags.on("--resume", run.resume, "Finish the H5MD file that the same command left unfinished");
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

}  // namespace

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

}  // namespace ringlet::cli
