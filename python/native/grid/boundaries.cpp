#include "grid/boundary/boundary_state.hpp"
#include "handles.hpp"
#include "ringlet/grid/lattice_boltzmann.hpp"

namespace ringlet::python {
namespace {

using namespace nb::literals;
using namespace grid;
using grid::detail::Access;
using HeldCondition = Held<Condition>;
using HeldBoundaries = Held<BoundaryHandling>;
using HeldFluid = Held<LatticeBoltzmann>;

/// The axis, and whether it is the high end.
using SideCode = std::pair<std::size_t, bool>;

Side to_side(const SideCode& code) {
  return {code.first, code.second ? Side::high : Side::low};
}

template <class Work>
auto on_grid_of(const BoundaryHandling& boundaries, Work work) {
  return on_grid(Access::state(boundaries).data, std::move(work));
}

/// The number of axes, if there are links, and then their arrays.
nb::tuple to_arrays(Links links) {
  const std::size_t axes = links.count > 0 ? links.cells.size() / links.count : 0;
  return nb::make_tuple(axes, to_numpy(std::move(links.cells)),
                        to_numpy(std::move(links.directions)),
                        to_numpy(std::move(links.midpoints)));
}

// The functions are borrowed, so that Python can collect a cycle through them. Its own Condition
// keeps them alive, and each BoundaryHandling its conditions.
HeldCondition custom(const std::string& name, nb::handle rule) {
  return Condition(name, [rule](const Field& field, const Offset& direction) {
    const nb::gil_scoped_acquire gil;
    return to_rule(nb::cast<nb::list>(rule(HeldField(field), direction)));
  });
}

HeldCondition with_data(const HeldCondition& condition, nb::handle data) {
  return condition->with_data([data](const Links& links) {
    const nb::gil_scoped_acquire gil;
    return to_vector(nb::cast<Numbers<double>>(data(*to_arrays(links))));
  });
}

void bind_conditions(nb::module_& module) {
  nb::class_<HeldCondition>(module, "Condition")
      .def_static("custom", custom, "name"_a, "rule"_a)
      .def_static(
          "dirichlet",
          [](const nb::list& value, bool halfway) -> HeldCondition {
            return dirichlet(to_exprs(value), halfway ? Placement::midway : Placement::cell);
          },
          "value"_a, "halfway"_a)
      .def_static(
          "neumann",
          [](const nb::list& derivative) -> HeldCondition { return neumann(to_exprs(derivative)); },
          "derivative"_a)
      .def("with_data", with_data, "data"_a)
      .def_prop_ro("name", [](const HeldCondition& condition) { return condition->name(); });
}

HeldFluid create_fluid(const HeldData& data, const HeldExpr& viscosity, std::optional<int> lattice,
                       bool bgk, double magic, const nb::list& force, bool compressible, int dtype,
                       const std::string& name) {
  LatticeBoltzmannOptions options{*viscosity,
                                  {},
                                  bgk ? Collision::bgk : Collision::trt,
                                  magic,
                                  to_exprs(force),
                                  compressible,
                                  static_cast<DType>(dtype),
                                  name};
  if (lattice) options.lattice = static_cast<Lattice>(*lattice);
  return on_grid(*data, [&] { return LatticeBoltzmann(*data, options); });
}

void bind_fluid(nb::module_& module) {
  nb::class_<HeldFluid>(module, "Fluid")
      .def_static("create", create_fluid, "data"_a, "viscosity"_a, "lattice"_a.none(), "bgk"_a,
                  "magic"_a, "force"_a, "compressible"_a, "dtype"_a, "name"_a)
      .def(
          "initialize",
          [](const HeldFluid& fluid, const nb::list& velocity, const HeldExpr& density,
             const nb::dict& values) {
            const std::vector<Expr> components = to_exprs(velocity);
            const Bindings bindings = to_bindings(values);
            on_grid_of(fluid->boundaries(),
                       [&] { fluid->initialize(components, *density, bindings); });
          },
          "velocity"_a, "density"_a, "values"_a)
      .def(
          "run",
          [](const HeldFluid& fluid, std::size_t steps, const nb::dict& values) {
            const Bindings bindings = to_bindings(values);
            on_grid_of(fluid->boundaries(), [&] { fluid->run(steps, bindings); });
          },
          "steps"_a, "values"_a)
      .def("moments",
           [](const HeldFluid& fluid) {
             nb::list all;
             all.append(HeldExpr(fluid->density()));
             all.append(HeldExpr(fluid->pressure()));
             for (const Expr& component : fluid->velocity()) all.append(HeldExpr(component));
             return all;
           })
      .def("boundaries",
           [](const HeldFluid& fluid) -> HeldBoundaries { return fluid->boundaries(); })
      .def("side_walls",
           [](const HeldFluid& fluid) -> HeldCondition { return fluid->side_walls(); })
      .def("populations", [](const HeldFluid& fluid) -> HeldField { return fluid->populations(); })
      .def_prop_ro("directions", [](const HeldFluid& fluid) { return fluid->directions(); })
      .def_prop_ro("weights", [](const HeldFluid& fluid) { return fluid->weights(); })
      .def(
          "wall",
          [](const HeldFluid& fluid, const nb::list& velocity,
             const HeldExpr* distance) -> HeldCondition {
            return fluid->wall(
                {to_exprs(velocity), distance ? std::optional(**distance) : std::nullopt});
          },
          "velocity"_a, "distance"_a.none())
      .def(
          "inflow",
          [](const HeldFluid& fluid, const nb::list& velocity) -> HeldCondition {
            return fluid->inflow(to_exprs(velocity));
          },
          "velocity"_a)
      .def(
          "outflow",
          [](const HeldFluid& fluid, const SideCode& side, const HeldExpr& density)
              -> HeldCondition { return fluid->outflow(to_side(side), *density); },
          "side"_a, "density"_a)
      .def(
          "force_on",
          [](const HeldFluid& fluid, const HeldCondition& condition, const nb::dict& values) {
            const Bindings bindings = to_bindings(values);
            return on_grid_of(fluid->boundaries(),
                              [&] { return fluid->force_on(*condition, bindings); });
          },
          "condition"_a, "values"_a)
      .def("source", [](const HeldFluid& fluid) {
        return on_grid_of(fluid->boundaries(), [&] { return fluid->source(); });
      });
}

}  // namespace

void bind_boundaries(nb::module_& module) {
  using Self = const HeldBoundaries&;
  using Given = const HeldCondition&;
  bind_conditions(module);
  nb::class_<HeldBoundaries>(module, "Boundaries")
      .def_static(
          "create",
          [](const HeldData& data, const HeldField& field,
             const std::vector<Offset>& directions) -> HeldBoundaries {
            return on_grid(*data, [&] { return BoundaryHandling(*data, *field, directions); });
          },
          "data"_a, "field"_a, "directions"_a)
      .def(
          "set_side",
          [](Self self, Given condition, const SideCode& side) {
            on_grid_of(*self, [&] { self->set(*condition, to_side(side)); });
          },
          "condition"_a, "side"_a)
      .def(
          "set_slice",
          [](Self self, Given condition, const SliceCode& slice) {
            on_grid_of(*self, [&] { self->set(*condition, to_slice(slice)); });
          },
          "condition"_a, "slice"_a)
      .def(
          "set_where",
          [](Self self, Given condition, const HeldExpr& inside, const nb::dict& values) {
            const Bindings bindings = to_bindings(values);
            on_grid_of(*self, [&] { self->set_where(*condition, *inside, bindings); });
          },
          "condition"_a, "inside"_a, "values"_a)
      .def(
          "set_mask",
          [](Self self, Given condition, const Numbers<std::uint8_t>& mask, std::size_t ghosts) {
            on_grid_of(*self, [&] { self->set_mask(*condition, to_vector(mask), ghosts); });
          },
          "condition"_a, "mask"_a, "ghosts"_a)
      .def(
          "clear_slice",
          [](Self self, const SliceCode& slice) {
            on_grid_of(*self, [&] { self->clear(to_slice(slice)); });
          },
          "slice"_a)
      .def(
          "clear",
          [](Self self, Given condition) { on_grid_of(*self, [&] { self->clear(*condition); }); },
          "condition"_a)
      .def(
          "run",
          [](Self self, const nb::dict& values) {
            const Bindings bindings = to_bindings(values);
            on_grid_of(*self, [&] { (*self)(bindings); });
          },
          "values"_a)
      .def("refresh_data", [](Self self) { on_grid_of(*self, [&] { self->refresh_data(); }); })
      .def(
          "is_flagged",
          [](Self self, const HeldCondition* condition) -> HeldExpr {
            return on_grid_of(*self, [&] {
              return condition ? self->is_flagged(**condition) : self->is_flagged();
            });
          },
          "condition"_a.none())
      .def(
          "links",
          [](Self self, Given condition) {
            return to_arrays(on_grid_of(*self, [&] { return self->links(*condition); }));
          },
          "condition"_a);
  bind_fluid(module);
}

}  // namespace ringlet::python
