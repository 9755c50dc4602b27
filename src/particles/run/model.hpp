#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "particles/run/checks.hpp"
#include "particles/run/options.hpp"
#include "ringlet/particles/field.hpp"
#include "ringlet/particles/images.hpp"

namespace ringlet::particles::detail {

class Start;
struct Diagram;
struct Input;
struct Request;

/// The physics of a running simulation. It keeps no state beside the particles and their clock, so
/// that those are all that a restart needs.
struct Model {
  ParticleSet particles;
  Box box;
  std::function<double()> begin_step;  ///< Gives the step's length, which may yet be cut.
  std::function<void()> finish_step;   ///< With that length in the clock.
  std::function<Observables()> observe;

  // A model may leave out the rest.
  std::function<Diagram()> diagram;
  std::function<void()> catch_up;  ///< Takes the steps that it has put off, at most watched_steps.
  std::optional<double> end_time;
  bool is_footage = false;  ///< An output gets every step by default, and none after the end.
  Checks checks;
  std::string remedy = "try a smaller dt";  ///< For a run that has blown up.
  std::string working_attribute;            ///< One that frames leave out by default.

  /// An expression: for what share of half a step a caller's force acts on particle `i`, before the
  /// step or if `p.is_after`. Without any, the model takes no force, for the reason given.
  std::string force_share;
  std::string why_no_force = "its particles have no inertia";
  std::function<void()> refresh;  ///< Repeats begin_step's work, after a force has acted.
};

inline std::function<double()> fixed_step(double dt) {
  return [dt] { return dt; };
}

struct ModelType {
  std::string name;
  std::string summary;
  std::vector<std::string> scenes;  ///< The first is the default.
  Options options;                  ///< Its own, beside those of Setup.
  Model (*make)(Start&);
  Input (*read)(const Request&) = nullptr;  ///< For an input that is no table of particles.
  bool is_si = false;  ///< Whether its defaults are in SI units, to which an input is converted.
};

/// Those of Setup, with the model's scenes in their help.
Options start_options(const ModelType& type);

/// All that have a command, in the manual's order.
std::span<const ModelType> model_types();

/// Also knows "custom". Throws ArgumentError.
const ModelType& model_type(std::string_view name);

using Fields = std::map<std::string, SampledField>;

/// What a caller asks for, in any language.
struct Request {
  Settings settings;
  std::string input;
  const Snapshot* data = nullptr;
  Fields fields;
  std::map<std::string, Images> images;  ///< For the options of Kind::images.
};

Simulation make_simulation(const compute::Queue& queue, const ModelType& type,
                           const Request& request);

/// The same from C++'s option structs. `rest` has the fields and images.
Simulation make_simulation(const compute::Queue& queue, const ModelType& type, const Setup& setup,
                           const Options& options, Request rest = {});

/// The block `PER_PARTICLE(name) { ... }` of a model's .cl file. All before the first such block is
/// its preamble.
KernelCode kernel_in(std::string_view source, const std::string& name, Parameters parameters = {});
std::string preamble_of(std::string_view source);

}  // namespace ringlet::particles::detail
