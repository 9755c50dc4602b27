#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "../algo/handles.hpp"
#include "grid/data/data.hpp"

// What the parts of ringlet.grid's binding share.

namespace ringlet::python {

using HeldExpr = Held<grid::Expr>;
using HeldField = Held<grid::Field>;
using HeldData = Held<grid::DataHandling>;

/// Runs `work` without the GIL, as the only thread that uses `data`.
template <class Work>
auto on_grid(grid::detail::Data& data, Work work) {
  return on_device([&] {
    const std::lock_guard lock(data.mutex);
    return work();
  });
}

template <class Work>
auto on_grid(const grid::DataHandling& data, Work work) {
  return on_grid(*grid::detail::Access::data(data), std::move(work));
}

/// Begin, end, step, and whether it is an index.
using RangeCode =
    std::tuple<std::optional<std::ptrdiff_t>, std::optional<std::ptrdiff_t>, std::ptrdiff_t, bool>;

/// The ranges, the ghost layers and the component.
using SliceCode = std::tuple<std::vector<RangeCode>, std::size_t, std::optional<std::size_t>>;

grid::Slice to_slice(const SliceCode& code);

// These need the GIL.
std::vector<grid::Expr> to_exprs(const nb::list& exprs);
grid::Rule to_rule(const nb::list& pairs);
grid::Bindings to_bindings(const nb::dict& values);

}  // namespace ringlet::python
