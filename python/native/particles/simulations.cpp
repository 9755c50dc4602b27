#include <nanobind/stl/map.h>

#include "handles.hpp"
#include "particles/run/session.hpp"

namespace ringlet::python {
namespace {

using namespace nb::literals;
using particles::Simulation;
using particles::Trajectory;
using particles::detail::Session;
using DataCode = std::map<std::string, std::pair<std::size_t, Numbers<double>>>;
using FieldCodes = std::map<std::string, std::pair<const HeldArray*, std::vector<std::size_t>>>;
using ImageCodes = std::map<std::string, std::pair<std::vector<nb::bytes>, std::optional<Array>>>;

particles::Settings to_settings(const nb::dict& values) {
  particles::Settings settings;
  for (const auto& [name, value] : values) {
    particles::Setting& setting = settings[nb::cast<std::string>(name)];
    if (nb::isinstance<nb::bytes>(value)) {
      setting = from_bytes(nb::borrow<nb::bytes>(value));
    } else {
      setting = nb::cast<std::vector<double>>(value);
    }
  }
  return settings;
}

HeldSimulation make(const HeldQueue& queue, const std::string& model, const nb::dict& settings,
                    const nb::bytes& input, const DataCode& data, const FieldCodes& fields,
                    const ImageCodes& images) {
  particles::Snapshot snapshot;
  for (const auto& [name, values] : data) snapshot[name] = {values.first, to_vector(values.second)};
  particles::detail::Request request{to_settings(settings), from_bytes(input), &snapshot};
  for (const auto& [name, field] : fields) request.fields[name] = {**field.first, field.second};
  for (const auto& [name, given] : images) {
    for (const nb::bytes& path : given.first)
      request.images[name].files.push_back(from_bytes(path));
    if (given.second) request.images[name].frames = view_of(*given.second);
  }
  return on_device(
      [&] { return make_simulation(*queue, particles::detail::model_type(model), request); });
}

nb::dict settings_of(const HeldSimulation& simulation) {
  nb::dict all;
  for (const auto& [name, setting] : simulation->settings()) {
    const auto* word = std::get_if<std::string>(&setting);
    all[name.c_str()] =
        word != nullptr ? to_text(*word) : nb::cast(std::get<std::vector<double>>(setting));
  }
  return all;
}

nb::list notes_of(const HeldSimulation& simulation) {
  nb::list notes;
  for (const std::string& note : simulation->notes()) notes.append(to_text(note));
  return notes;
}

template <class Result>
auto locked(Result (Simulation::*method)() const) {
  return [method](const HeldSimulation& simulation) {
    return on_particles(simulation->particles(), [&] { return ((*simulation).*method)(); });
  };
}

/// The Python side keeps `action` alive, where the collector of cycles can see it.
void each_step_call(const HeldSimulation& simulation, nb::handle action) {
  on_particles(simulation->particles(), [&] {
    simulation->each_step([action] {
      const nb::gil_scoped_acquire gil;
      action();
    });
  });
}

HeldParticleKernel add_force(const HeldSimulation& simulation, const HeldNeighbours* neighbours,
                             const std::string& body, const nb::dict& values,
                             const std::string& preamble) {
  const particles::KernelCode code{body, to_parameters(values), preamble, "force"};
  return on_particles(simulation->particles(), [&] {
    return neighbours != nullptr ? simulation->add_force(**neighbours, code)
                                 : simulation->add_force(code);
  });
}

nb::dict read_particles(const nb::bytes& path) {
  const std::string name = from_bytes(path);
  nb::dict all;
  for (auto& [attribute, values] : without_gil([&] { return particles::read_particles(name); })) {
    all[attribute.c_str()] = nb::make_tuple(values.components, to_numpy(std::move(values.numbers)));
  }
  return all;
}

void bind_outputs(nb::module_& module) {
  bind_run<Session>(module, "Session")
      .def_static(
          "start",
          [](const HeldSimulation& simulation, const RunCode& run) {
            return start_running<Session>(simulation->particles(), *simulation,
                                          to_run_options(run));
          },
          "simulation"_a, "run"_a);
  using Open = Running<Trajectory>;
  nb::class_<Open>(module, "Trajectory")
      .def_static(
          "open",
          [](const HeldSimulation& simulation, const nb::bytes& path,
             const std::vector<std::string>& attributes, bool overwrite) {
            return start_running<Trajectory>(simulation->particles(), *simulation, from_bytes(path),
                                             particles::TrajectoryOptions{attributes, overwrite});
          },
          "simulation"_a, "path"_a, "attributes"_a, "overwrite"_a)
      .def("append", [](const Open& open) { open.use([](Trajectory& it) { it.append(); }); })
      .def("close", [](const Open& open) { open.use([](Trajectory& it) { it.close(); }); })
      .def("drop", &Open::drop);
  module.def("read_particles", read_particles, "path"_a);
}

}  // namespace

void bind_simulations(nb::module_& module) {
  nb::class_<HeldSimulation>(module, "Simulation")
      .def_static("make", make, "queue"_a, "model"_a, "settings"_a, "input"_a, "data"_a, "fields"_a,
                  "images"_a)
      .def("model", locked(&Simulation::model))
      .def("particles",
           [](const HeldSimulation& simulation) { return HeldSet(simulation->particles()); })
      .def("box",
           [](const HeldSimulation& simulation) {
             const auto& [low, high, periodic] = simulation->box();
             return BoxCode{low, high, periodic};
           })
      .def("settings", settings_of)
      .def("notes", notes_of)
      .def("step", locked(&Simulation::step))
      .def("time", locked(&Simulation::time))
      .def("end_time", locked(&Simulation::end_time))
      .def("observe", locked(&Simulation::observe))
      .def("diagram", locked(&Simulation::diagram))
      .def(
          "save_diagram",
          [](const HeldSimulation& simulation, const nb::bytes& path, bool overwrite) {
            const std::string name = from_bytes(path);
            on_particles(simulation->particles(),
                         [&] { save_diagram(*simulation, name, overwrite); });
          },
          "path"_a, "overwrite"_a)
      .def(
          "each_step_run",
          [](const HeldSimulation& simulation, const HeldParticleKernel& kernel) {
            on_particles(simulation->particles(), [&] { simulation->each_step(*kernel); });
          },
          "kernel"_a)
      .def("add_force", add_force, "neighbours"_a.none(), "body"_a, "parameters"_a, "preamble"_a)
      .def("each_step_call", each_step_call, "action"_a);
  bind_outputs(module);
}

}  // namespace ringlet::python
