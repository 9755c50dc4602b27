#include <nanobind/stl/pair.h>

#include "algo/toolbox.hpp"
#include "handles.hpp"
#include "ringlet/algo/gather.hpp"

namespace ringlet::python {
namespace {

using namespace nb::literals;
using algo::AnyArray;

HeldArray allocate(const HeldQueue& queue, const TypeCode& type, std::size_t size) {
  return on_device([&] { return algo::detail::allocate(*queue, to_type(type), size); });
}

HeldArray adopt(const HeldQueue& queue, Address handle) {
  return on_device([&] {
    return AnyArray(
        compute::Buffer<std::uint8_t>::adopt(queue->context(), to_handle<cl_mem>(handle)));
  });
}

HeldArray resized(const HeldArray& array, const HeldQueue& queue, std::size_t size) {
  return on_device([&] {
    AnyArray moved = *array;
    moved.resize(*queue, size);
    return moved;
  });
}

void write(const HeldArray& array, const HeldQueue& queue, const Readable& source) {
  const std::span bytes(static_cast<const std::byte*>(source.data()), source.nbytes());
  on_device([&] { algo::detail::write(*queue, *array, bytes); });
}

void read(const HeldArray& array, const HeldQueue& queue, const Writable& target) {
  const std::span bytes(static_cast<std::byte*>(target.data()), target.nbytes());
  on_device([&] { algo::detail::read(*queue, *array, bytes); });
}

void fill(const HeldArray& array, const HeldQueue& queue, const nb::bytes& value) {
  if (value.size() != array->type().size()) throw ArgumentError("fill takes one element");
  const char* bytes = value.c_str();
  on_device([&] { algo::detail::fill(*queue, *array, bytes); });
}

template <auto function>
void move_by_index(const HeldQueue& queue, const HeldArray& source, const HeldArray& indices,
                   const HeldArray& target, bool trusted) {
  on_device([&] { function(*queue, *source, *indices, *target, {.trusted = trusted}); });
}

}  // namespace

void bind_arrays(nb::module_& module) {
  nb::class_<HeldArray>(module, "Array")
      .def_static("allocate", allocate, "queue"_a, "type"_a, "size"_a)
      .def_static("adopt", adopt, "queue"_a, "handle"_a)
      .def_prop_ro("size", [](const HeldArray& array) { return array->size(); })
      .def_prop_ro("byte_offset",
                   [](const HeldArray& array) { return array->offset() * array->type().size(); })
      .def_prop_ro("handle",
                   [](const HeldArray& array) {
                     return reinterpret_cast<Address>(array->buffer().handle());
                   })
      .def(
          "slice",
          [](const HeldArray& array, std::size_t begin, std::size_t end) -> HeldArray {
            return array->slice(begin, end);
          },
          "begin"_a, "end"_a)
      .def(
          "reinterpret",
          [](const HeldArray& array, const TypeCode& type) -> HeldArray {
            return array->reinterpret(to_type(type));
          },
          "type"_a)
      .def("resized", resized, "queue"_a, "size"_a)
      .def("write", write, "queue"_a, "source"_a)
      .def("read", read, "queue"_a, "target"_a.noconvert())
      .def("fill", fill, "queue"_a, "value"_a);
  module.def(
      "iota",
      [](const HeldQueue& queue, const HeldArray& target) {
        on_device([&] { algo::iota(*queue, *target); });
      },
      "queue"_a, "target"_a);
  module.def(
      "copy",
      [](const HeldQueue& queue, const HeldArray& source, const HeldArray& target) {
        on_device([&] { algo::copy(*queue, *source, *target); });
      },
      "queue"_a, "source"_a, "target"_a);
  module.def("gather", move_by_index<algo::gather>, "queue"_a, "source"_a, "indices"_a, "target"_a,
             "trusted"_a);
  module.def("scatter", move_by_index<algo::scatter>, "queue"_a, "source"_a, "indices"_a,
             "target"_a, "trusted"_a);
}

}  // namespace ringlet::python
