#include <nanobind/stl/map.h>

#include "../convert.hpp"
#include "grid/kernel/update.hpp"
#include "handles.hpp"
#include "ringlet/grid/files.hpp"

namespace ringlet::python {
namespace {

using namespace nb::literals;
using namespace grid;
using grid::detail::Access;
using grid::detail::OpenArray;
using HeldKernel = Held<Kernel>;
using HeldSpread = Held<grid::detail::Spread>;
using Text = const std::string&;
using Reals = std::vector<double>;

/// As a Field's `options` gives them.
using OptionsCode =
    std::tuple<std::vector<std::size_t>, int, std::size_t, bool, std::size_t, bool, bool>;

HeldData create(const HeldQueue& queue, const std::vector<std::size_t>& shape,
                const std::vector<bool>& periodic, const Reals& origin, const Reals& spacing,
                const Reals& transform, int dtype, bool watch, const Ranks* ranks) {
  return on_device([&] {
    return DataHandling(
        *queue, {shape, periodic, origin, spacing, transform},
        {.dtype = static_cast<DType>(dtype), .watch = watch, .ranks = ranks ? *ranks : Ranks()});
  });
}

HeldField add_array(const HeldData& data, Text name, const OptionsCode& code) {
  const auto& [components, dtype, ghosts, interleaved, links, flux, checkpoint] = code;
  const ArrayOptions options{components, static_cast<DType>(dtype),
                             ghosts,     interleaved ? Layout::interleaved : Layout::planes,
                             links,      flux,
                             checkpoint};
  return on_grid(*data, [&] { return data->add_array(name, options); });
}

HeldKernel compile(const HeldData& data, const nb::list& pairs,
                   const std::optional<SliceCode>& slice, const std::optional<Numbers<int>>& cells,
                   Text name) {
  KernelOptions options{.name = name};
  if (slice) options.slice = to_slice(*slice);
  if (cells) options.cells = to_vector(*cells);
  const Rule rule = to_rule(pairs);
  return on_grid(*data, [&] { return data->compile(rule, options); });
}

void assign_expressions(const HeldData& data, const nb::list& pairs,
                        const std::optional<SliceCode>& slice, const nb::dict& values) {
  KernelOptions options{.name = "assign"};
  if (slice) options.slice = to_slice(*slice);
  const Rule rule = to_rule(pairs);
  const Bindings bindings = to_bindings(values);
  on_grid(*data, [&] { grid::detail::run_once(*data, rule, options, bindings); });
}

HeldSpread evaluate(const HeldData& data, const nb::list& exprs, const SliceCode& slice,
                    const nb::dict& values) {
  const std::vector<Expr> list = to_exprs(exprs);
  const Bindings bindings = to_bindings(values);
  return on_grid(
      *data, [&] { return evaluate(*Access::data(*data), {}, list, to_slice(slice), bindings); });
}

void assign_from_host(const HeldData& data, Text name, const Readable& values,
                      const SliceCode& slice) {
  const std::span bytes(static_cast<const std::byte*>(values.data()), values.nbytes());
  on_grid(*data, [&] {
    const algo::Type type{Access::data(*data)->field(name)->format.dtype};
    Access::assign(*data, name, type, bytes, to_slice(slice));
  });
}

void read_spread(const HeldData& data, const HeldSpread& values, const Writable& room) {
  const std::span bytes(static_cast<std::byte*>(room.data()), room.nbytes());
  on_grid(*data, [&] {
    Access::data(*data)->report_watch();
    values->read(bytes);
  });
}

/// `what` is "min", "max" or "sum".
template <class... Arguments>
double reduce(const HeldData& data, Text what, const Arguments&... arguments) {
  return on_grid(*data, [&] {
    if (what == "sum") return data->sum(arguments...);
    return what == "min" ? data->min(arguments...) : data->max(arguments...);
  });
}

/// The lease, and the bytes.
nb::tuple open_on_host(const HeldData& data, Text name) {
  std::size_t bytes = 0;
  const OpenArray open = on_grid(*data, [&] {
    grid::detail::FieldState& field = *Access::data(*data)->field(name);
    Access::data(*data)->report_watch();
    bytes = size_of(field.format.dtype);
    return field.open_on_host();
  });
  using Share = std::shared_ptr<void>;
  const auto keep = [](const Share& share) {
    return nb::capsule(new Share(share),
                       [](void* kept) noexcept { delete static_cast<Share*>(kept); });
  };
  return nb::make_tuple(keep(open.lease),
                        nb::ndarray<nb::numpy, std::uint8_t>(
                            open.memory.get(), {open.size() * bytes}, keep(open.memory)));
}

void bind_files(nb::module_& module) {
  module.def(
      "write_vtk",
      [](const HeldData& data, const nb::bytes& path, const nb::dict& quantities,
         std::optional<double> time, const nb::dict& values, bool overwrite) {
        VtkOptions options{{}, time, to_bindings(values), overwrite};
        for (const auto& [name, exprs] : quantities) {
          options.quantities.push_back(
              {nb::cast<std::string>(name), to_exprs(nb::cast<nb::list>(exprs))});
        }
        on_grid(*data, [&, name = from_bytes(path)] { write_vtk(*data, name, options); });
      },
      "data"_a, "path"_a, "quantities"_a, "time"_a.none(), "values"_a, "overwrite"_a);
  module.def(
      "plot",
      [](const HeldData& data, const HeldExpr& expr, const nb::bytes& path, const SliceCode& slice,
         Text title, Text label, std::optional<std::pair<double, double>> range,
         const nb::dict& values, bool overwrite) {
        const PlotOptions options{to_slice(slice),     title,    label, range,
                                  to_bindings(values), overwrite};
        on_grid(*data, [&, name = from_bytes(path)] { plot(*data, *expr, name, options); });
      },
      "data"_a, "expr"_a, "path"_a, "slice"_a, "title"_a, "label"_a, "range"_a.none(), "values"_a,
      "overwrite"_a);
  module.def(
      "save",
      [](const HeldData& data, const nb::bytes& path, const Notes& notes, bool overwrite,
         bool allow_nan) {
        on_grid(*data, [&, name = from_bytes(path)] {
          save(*data, name, {notes, overwrite, allow_nan});
        });
      },
      "data"_a, "path"_a, "notes"_a, "overwrite"_a, "allow_nan"_a);
  module.def(
      "load",
      [](const HeldData& data, const nb::bytes& path) {
        return on_grid(*data, [&, name = from_bytes(path)] { return load(*data, name); });
      },
      "data"_a, "path"_a);
  module.def(
      "read_mask",
      [](const HeldData& data, const nb::bytes& path) {
        return to_numpy(
            on_grid(*data, [&, name = from_bytes(path)] { return read_mask(*data, name); }));
      },
      "data"_a, "path"_a);
}

}  // namespace

void bind_data_handling(nb::module_& module) {
  nb::class_<HeldKernel>(module, "Kernel")
      .def_prop_ro("source",
                   [](const HeldKernel& kernel) {
                     return on_grid(Access::update(*kernel).data(),
                                    [&] { return kernel->source(); });
                   })
      .def(
          "run",
          [](const HeldKernel& kernel, const nb::dict& values) {
            const Bindings bindings = to_bindings(values);
            on_grid(Access::update(*kernel).data(), [&] { (*kernel)(bindings); });
          },
          "values"_a);

  nb::class_<HeldSpread>(module, "Spread").def_prop_ro("dtype", [](const HeldSpread& values) {
    return static_cast<int>(values->own().type().dtype);
  });

  nb::class_<HeldData>(module, "Data")
      .def_static("create", create, "queue"_a, "shape"_a, "periodic"_a, "origin"_a, "spacing"_a,
                  "transform"_a, "dtype"_a, "watch"_a, "ranks"_a.none())
      .def_prop_ro("domain",
                   [](const HeldData& data) {
                     const auto& [shape, periodic, origin, spacing, transform] = data->domain();
                     return std::tuple(shape, periodic, origin, spacing, transform);
                   })
      .def_prop_rw(
          "step", [](const HeldData& data) { return on_grid(*data, [&] { return data->step(); }); },
          [](const HeldData& data, std::int64_t step) {
            on_grid(*data, [&] { data->set_step(step); });
          })
      .def("add_array", add_array, "name"_a, "options"_a)
      .def(
          "array",
          [](const HeldData& data, Text name) -> HeldField {
            return on_grid(*data, [&] { return data->array(name); });
          },
          "name"_a)
      .def(
          "name_of",
          [](const HeldData& data, const HeldField& field) {
            require_same_grid(*Access::data(*data)->grid, *Access::state(*field)->grid,
                              fmt::format("array '{}'", field->name()));
            return field->name();
          },
          "field"_a)
      .def("names",
           [](const HeldData& data) { return on_grid(*data, [&] { return data->names(); }); })
      .def(
          "coordinate",
          [](const HeldData& data, std::size_t axis, bool physical) -> HeldExpr {
            return physical ? data->position(axis) : data->cell(axis);
          },
          "axis"_a, "physical"_a)
      .def(
          "counts",
          [](const HeldData& data, const SliceCode& slice) {
            const auto box = Access::data(*data)->grid->box_of(to_slice(slice));
            return std::vector(box.count.begin(), box.count.end());
          },
          "slice"_a)
      .def("compile", compile, "rule"_a, "slice"_a.none(), "cells"_a.none(), "name"_a)
      .def(
          "swap",
          [](const HeldData& data, Text first, Text second) {
            on_grid(*data, [&] { data->swap(first, second); });
          },
          "first"_a, "second"_a)
      .def(
          "synchronize",
          [](const HeldData& data, Text name) { on_grid(*data, [&] { data->synchronize(name); }); },
          "name"_a)
      .def(
          "fill",
          [](const HeldData& data, Text name, double value, const SliceCode& slice) {
            on_grid(*data, [&] { data->fill(name, value, to_slice(slice)); });
          },
          "name"_a, "value"_a, "slice"_a)
      .def(
          "assign",
          [](const HeldData& data, Text name, const HeldArray& values, const SliceCode& slice) {
            on_grid(*data, [&] { data->assign(name, *values, to_slice(slice)); });
          },
          "name"_a, "values"_a, "slice"_a)
      .def("assign_expressions", assign_expressions, "rule"_a, "slice"_a.none(), "values"_a)
      .def("assign_from_host", assign_from_host, "name"_a, "values"_a, "slice"_a)
      .def(
          "gather",
          [](const HeldData& data, Text name, const SliceCode& slice) -> HeldSpread {
            return on_grid(
                *data, [&] { return Access::data(*data)->field(name)->gather(to_slice(slice)); });
          },
          "name"_a, "slice"_a)
      .def("evaluate", evaluate, "exprs"_a, "slice"_a, "values"_a)
      .def("read", read_spread, "values"_a, "room"_a)
      .def(
          "on_device",
          [](const HeldData& data, const HeldSpread& values) -> HeldArray {
            return on_grid(*data, [&] { return values->on_device(); });
          },
          "values"_a)
      .def(
          "find",
          [](const HeldData& data, const HeldExpr& condition, const nb::dict& values) {
            const Bindings bindings = to_bindings(values);
            return to_numpy(on_grid(*data, [&] { return data->find(*condition, bindings); }));
          },
          "condition"_a, "values"_a)
      .def(
          "reduce_array",
          [](const HeldData& data, Text what, Text name, const SliceCode& slice) {
            return reduce(data, what, name, to_slice(slice));
          },
          "what"_a, "name"_a, "slice"_a)
      .def(
          "reduce",
          [](const HeldData& data, Text what, const HeldExpr& expr, const SliceCode& slice,
             const nb::dict& values) {
            return reduce(data, what, *expr, to_slice(slice), to_bindings(values));
          },
          "what"_a, "expr"_a, "slice"_a, "values"_a)
      .def("open_on_host", open_on_host, "name"_a)
      .def(
          "is_on_host",
          [](const HeldData& data, Text name) {
            return on_grid(*data, [&] { return data->is_on_host(name); });
          },
          "name"_a)
      .def(
          "check_finite",
          [](const HeldData& data, const std::vector<std::string>& names) {
            on_grid(*data, [&] { data->check_finite(names); });
          },
          "names"_a);
  bind_files(module);
}

}  // namespace ringlet::python
