#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "handles.hpp"
#include "ringlet/algo/compact.hpp"
#include "ringlet/algo/histogram.hpp"
#include "ringlet/algo/random.hpp"
#include "ringlet/algo/reduce.hpp"
#include "ringlet/algo/scan.hpp"
#include "ringlet/algo/sort.hpp"

namespace ringlet::python {
namespace {

using namespace nb::literals;
using algo::detail::Statistic;
using KeyBits = std::optional<std::size_t>;

std::optional<algo::AnyArray> if_given(const HeldArray* array) {
  return array != nullptr ? std::optional(**array) : std::nullopt;
}

void scan(const HeldQueue& queue, bool inclusive, const HeldArray& values, const HeldArray& sums,
          const algo::Operator& op, const HeldArray* starts, const HeldArray* total,
          const std::string& preamble) {
  on_device([&] {
    (inclusive ? algo::inclusive_scan : algo::exclusive_scan)(
        *queue, *values, *sums, {op, if_given(starts), if_given(total), preamble});
  });
}

template <Statistic statistic>
nb::bytes reduce(const HeldQueue& queue, const HeldArray& values, const TypeCode& type) {
  return element_from(to_type(type), [&](void* result) {
    algo::detail::reduce(*queue, statistic, *values, to_type(type), result);
  });
}

nb::bytes dot(const HeldQueue& queue, const HeldArray& a, const HeldArray& b,
              const TypeCode& type) {
  return element_from(to_type(type), [&](void* result) {
    algo::detail::dot(*queue, *a, *b, to_type(type), result);
  });
}

template <auto function>
std::size_t find(const HeldQueue& queue, const HeldArray& values) {
  return on_device([&] { return function(*queue, *values); });
}

HeldArray compact(const HeldQueue& queue, const HeldArray& values, const HeldArray& flags) {
  return on_device([&] { return algo::compact(*queue, *values, *flags); });
}

HeldArray nonzero(const HeldQueue& queue, const HeldArray& flags) {
  return on_device([&] { return algo::AnyArray(algo::nonzero(*queue, *flags)); });
}

void histogram(const HeldQueue& queue, const HeldArray& values, const std::vector<double>& edges,
               const HeldArray& counts) {
  on_device([&] {
    algo::histogram(*queue, *values, edges,
                    algo::Array<std::uint64_t>(counts->reinterpret({DType::uint64})));
  });
}

void sort(const HeldQueue& queue, const HeldArray& keys, const HeldArray* values, bool descending,
          KeyBits key_bits) {
  on_device([&] {
    if (values == nullptr) return algo::sort(*queue, *keys, {descending, key_bits});
    algo::sort_by_key(*queue, *keys, **values, {descending, key_bits});
  });
}

void argsort(const HeldQueue& queue, const HeldArray& keys, const HeldArray& order, bool descending,
             KeyBits key_bits) {
  on_device([&] { algo::argsort(*queue, *keys, *order, {descending, key_bits}); });
}

using HeldSorter = Held<algo::Sorter>;

HeldSorter make_sorter(const HeldQueue& queue, const TypeCode& key,
                       const std::optional<TypeCode>& value, std::size_t capacity) {
  return on_device([&] {
    return value ? algo::Sorter(*queue, to_type(key), to_type(*value), capacity)
                 : algo::Sorter(*queue, to_type(key), capacity);
  });
}

void sort_with(const HeldSorter& sorter, const HeldArray& keys, const HeldArray* values,
               bool descending, KeyBits key_bits) {
  on_device([&] {
    if (values == nullptr) return sorter->sort(*keys, {descending, key_bits});
    sorter->sort_by_key(*keys, **values, {descending, key_bits});
  });
}

void random_bits(const HeldQueue& queue, const HeldArray& target, std::uint64_t seed,
                 std::uint64_t stream) {
  on_device([&] { algo::random_bits(*queue, *target, {seed, stream}); });
}

template <auto function>
void random_floats(const HeldQueue& queue, const HeldArray& target, std::uint64_t seed,
                   std::uint64_t stream, double a, double b) {
  on_device([&] { function(*queue, *target, {seed, stream}, a, b); });
}

}  // namespace

void bind_primitives(nb::module_& module) {
  nb::class_<algo::Operator>(module, "Operator")
      .def(nb::init<std::string, std::string, bool>(), "combine"_a, "neutral"_a, "commutative"_a)
      .def_static("sum", [] { return algo::Operator(); })
      .def_static("min", algo::Operator::min)
      .def_static("max", algo::Operator::max);
  module.def("scan", scan, "queue"_a, "inclusive"_a, "values"_a, "sums"_a, "op"_a,
             "starts"_a.none(), "total"_a.none(), "preamble"_a);
  module.def("total", reduce<Statistic::sum>, "queue"_a, "values"_a, "type"_a);
  module.def("least", reduce<Statistic::min>, "queue"_a, "values"_a, "type"_a);
  module.def("greatest", reduce<Statistic::max>, "queue"_a, "values"_a, "type"_a);
  module.def("dot", dot, "queue"_a, "a"_a, "b"_a, "type"_a);
  module.def("argmin", find<algo::argmin>, "queue"_a, "values"_a);
  module.def("argmax", find<algo::argmax>, "queue"_a, "values"_a);
  module.def("compact", compact, "queue"_a, "values"_a, "flags"_a);
  module.def("nonzero", nonzero, "queue"_a, "flags"_a);
  module.def("histogram", histogram, "queue"_a, "values"_a, "edges"_a, "counts"_a);
  module.def("sort", sort, "queue"_a, "keys"_a, "values"_a.none(), "descending"_a,
             "key_bits"_a.none());
  module.def("argsort", argsort, "queue"_a, "keys"_a, "order"_a, "descending"_a,
             "key_bits"_a.none());
  nb::class_<HeldSorter>(module, "Sorter")
      .def_static("make", make_sorter, "queue"_a, "key"_a, "value"_a.none(), "capacity"_a)
      .def("sort", sort_with, "keys"_a, "values"_a.none(), "descending"_a, "key_bits"_a.none());
  module.def("random_bits", random_bits, "queue"_a, "target"_a, "seed"_a, "stream"_a);
  module.def("random_uniform", random_floats<algo::random_uniform>, "queue"_a, "target"_a, "seed"_a,
             "stream"_a, "low"_a, "high"_a);
  module.def("random_normal", random_floats<algo::random_normal>, "queue"_a, "target"_a, "seed"_a,
             "stream"_a, "mean"_a, "sigma"_a);
  module.def("random_source", [] { return std::string(algo::random_source()); });
}

}  // namespace ringlet::python
