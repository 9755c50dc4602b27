#include "ringlet/core/ranks.hpp"

#include <fmt/core.h>
#include <nanobind/stl/string.h>

#include "../algo/handles.hpp"
#include "core/launcher.hpp"
#include "core/transport.hpp"

#ifdef RINGLET_HAS_CLUSTER
#include "ringlet/cluster/world.hpp"
#endif

namespace ringlet::python {
namespace {

using namespace nb::literals;

#ifdef RINGLET_HAS_CLUSTER
using cluster::select_device;
using cluster::world;
#else
Ranks world() {
  if (launched_ranks() == 1) return {};
  throw Error(fmt::format(
      "{} processes were started, but this Ringlet was built without MPI; install it with "
      "pip's -C cmake.define.RINGLET_BUILD_CLUSTER=ON",
      launched_ranks()));
}

compute::Device select_device(const Ranks& /*ranks*/, std::string_view choice) {
  return compute::select_device(choice);
}
#endif

}  // namespace

void bind_ranks(nb::module_& module) {
  nb::class_<Ranks>(module, "Ranks")
      .def_prop_ro("count", &Ranks::count)
      .def_prop_ro("rank", &Ranks::rank)
      .def_prop_ro("local_rank", &Ranks::local_rank)
      .def(
          "device_row",
          [](const Ranks& ranks, const std::string& choice) {
            return on_device([&] { return select_device(ranks, choice).index; });
          },
          "choice"_a)
      .def("abort", [](const Ranks& ranks) {
        if (Transport* transport = Transport::of(ranks)) transport->abort(1);
      });
  module.def("world", [] { return without_gil(world); });
}

}  // namespace ringlet::python
