#include "handles.hpp"
#include "particles/set/binding.hpp"
#include "particles/set/cells.hpp"
#include "particles/set/transfer.hpp"

namespace ringlet::python {
namespace {

using namespace nb::literals;
using particles::Kernel;
using particles::ParticleSet;
using Text = const std::string&;

/// A method of ParticleSet, under its lock.
template <class Result, class... Arguments>
auto locked(Result (ParticleSet::*method)(Arguments...) const) {
  return [method](const HeldSet& set, Arguments... arguments) {
    return on_particles(*set, [&] { return ((*set).*method)(arguments...); });
  };
}

auto counting(std::size_t (ParticleSet::*method)(Text, const particles::Parameters&) const) {
  return [method](const HeldSet& set, Text condition, const nb::dict& values) {
    return locked(method)(set, condition, to_parameters(values));
  };
}

std::pair<HeldArray, TypeCode> array_of(const HeldSet& set, Text name, bool next) {
  const algo::AnyArray array =
      on_particles(*set, [&] { return next ? set->next(name) : (*set)[name]; });
  return {HeldArray(array), TypeCode(static_cast<int>(array.type().dtype), array.type().lanes)};
}

auto gather(const HeldSet& set, Text name) {
  return to_numpy(on_particles(*set, [&] {
    particles::detail::SetState& state = particles::detail::state_of(*set);
    const particles::detail::Attribute& attribute = state.at(name);
    const std::vector<std::byte> bytes = download(state, attribute, attribute.components);
    const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
    return std::vector(first, first + bytes.size());
  }));
}

void bind_set(nb::module_& module) {
  nb::class_<HeldSet>(module, "Set")
      .def_static(
          "make",
          [](const HeldQueue& queue, std::size_t capacity, std::size_t dimensions, int dtype) {
            return HeldSet(on_device([&] {
              return ParticleSet(*queue, capacity, {dimensions, static_cast<DType>(dtype)});
            }));
          },
          "queue"_a, "capacity"_a, "dimensions"_a, "dtype"_a)
      .def("dimensions", locked(&ParticleSet::dimensions))
      .def("size", locked(&ParticleSet::size))
      .def("capacity", locked(&ParticleSet::capacity))
      .def("names", locked(&ParticleSet::names))
      .def("components", locked(&ParticleSet::components), "name"_a)
      .def(
          "add",
          [](const HeldSet& set, Text name, std::size_t components, int dtype) {
            locked (&ParticleSet::add)(set, name, {components, static_cast<DType>(dtype)});
          },
          "name"_a, "components"_a, "dtype"_a)
      .def(
          "dtype",
          [](const HeldSet& set, Text name) {
            return on_particles(*set, [&] {
              return static_cast<int>(
                  particles::detail::state_of(*set).at(name).present.type().dtype);
            });
          },
          "name"_a)
      .def("array", array_of, "name"_a, "next"_a)
      .def("swap", locked(&ParticleSet::swap), "name"_a)
      .def("emit", locked(&ParticleSet::emit), "count"_a)
      .def("duplicate", counting(&ParticleSet::duplicate), "condition"_a, "parameters"_a)
      .def("remove", counting(&ParticleSet::remove), "condition"_a, "parameters"_a)
      .def(
          "assign",
          [](const HeldSet& set, Text name, const Numbers<double>& values) {
            locked (&ParticleSet::assign)(set, name, {values.data(), values.size()});
          },
          "name"_a, "values"_a)
      .def("gather", gather, "name"_a);
}

const ParticleSet& set_of(const Kernel& kernel) {
  return particles::detail::Access::state(kernel).binding.particles();
}

HeldParticleKernel compile(const HeldSet& set, const HeldNeighbours* neighbours, Text body,
                           const nb::dict& values, Text preamble, Text name) {
  const particles::KernelCode code{body, to_parameters(values), preamble, name};
  return on_particles(*set, [&] {
    return neighbours != nullptr ? Kernel(**neighbours, code) : Kernel(*set, code);
  });
}

void bind_kernel(nb::module_& module) {
  nb::class_<HeldNeighbours>(module, "Neighbours")
      .def_static(
          "make",
          [](const HeldSet& set, const BoxCode& code, double radius) {
            const particles::Box box{std::get<0>(code), std::get<1>(code), std::get<2>(code)};
            return HeldNeighbours(
                on_particles(*set, [&] { return particles::Neighbours(*set, box, radius); }));
          },
          "particles"_a, "box"_a, "radius"_a)
      .def("update", [](const HeldNeighbours& neighbours) {
        on_particles(particles::detail::Access::cells(*neighbours)->particles(),
                     [&] { neighbours->update(); });
      });
  nb::class_<HeldParticleKernel>(module, "Kernel")
      .def_static("compile", compile, "particles"_a, "neighbours"_a.none(), "body"_a,
                  "parameters"_a, "preamble"_a, "name"_a)
      .def(
          "set",
          [](const HeldParticleKernel& kernel, const nb::dict& values) {
            const particles::Parameters changes = to_parameters(values);
            on_particles(set_of(*kernel), [&] { kernel->set(changes); });
          },
          "changes"_a)
      .def(
          "run_from",
          [](const HeldParticleKernel& kernel, std::size_t first, const nb::dict& values) {
            const particles::Parameters changes = to_parameters(values);
            on_particles(set_of(*kernel), [&] { kernel->run_from(first, changes); });
          },
          "first"_a, "changes"_a)
      .def("source", [](const HeldParticleKernel& kernel) { return kernel->source(); });
}

}  // namespace

particles::Parameters to_parameters(const nb::dict& values) {
  particles::Parameters parameters;
  for (const auto& [key, value] : values) {
    particles::Parameter& parameter = parameters[nb::cast<std::string>(key)];
    if (nb::isinstance<HeldArray>(value)) {
      parameter = *nb::cast<const HeldArray&>(value);
    } else if (nb::isinstance<nb::int_>(value)) {
      parameter = nb::cast<std::int64_t>(value);
    } else if (nb::isinstance<nb::float_>(value)) {
      parameter = nb::cast<double>(value);
    } else {
      parameter = nb::cast<particles::Vector>(value);
    }
  }
  return parameters;
}

void bind_particle_sets(nb::module_& module) {
  bind_set(module);
  bind_kernel(module);
}

}  // namespace ringlet::python
