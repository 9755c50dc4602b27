#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "handles.hpp"

namespace ringlet::python {
namespace {

using namespace nb::literals;
using view::AnySharedBuffer;
using HeldScope = HeldMutable<view::Scope>;

HeldInterop open_interop(const std::string& device, int sharing) {
  return on_device([&] { return view::Interop(interop_options(device, sharing)); });
}

HeldInterop on_queue(const HeldQueue& queue, int sharing) {
  return on_device([&] { return view::Interop(*queue, static_cast<view::Sharing>(sharing)); });
}

HeldSharedBuffer allocate(const HeldInterop& interop, const TypeCode& code, std::size_t size) {
  const algo::Type type = to_type(code);
  return on_device([&] { return AnySharedBuffer(*interop, type.dtype, type.lanes, size); });
}

HeldSharedBuffer wrap(const HeldInterop& interop, const TypeCode& code, unsigned id) {
  const algo::Type type = to_type(code);
  return on_device([&] { return AnySharedBuffer::wrap(*interop, id, type.dtype, type.lanes); });
}

HeldScope acquire(const std::vector<const HeldSharedBuffer*>& held, bool read_only) {
  std::vector<AnySharedBuffer> buffers;
  buffers.reserve(held.size());
  for (const HeldSharedBuffer* buffer : held) buffers.push_back(**buffer);
  return on_device([&] {
    return view::Scope(buffers, read_only ? view::Access::read : view::Access::read_write);
  });
}

HeldArray array_of(const HeldScope& scope, const HeldSharedBuffer& buffer) {
  return algo::AnyArray((*scope)[*buffer], {buffer->dtype(), buffer->lanes()});
}

}  // namespace

void bind_shared_buffers(nb::module_& module) {
  nb::class_<HeldInterop>(module, "Interop")
      .def_static("open", open_interop, "device"_a, "sharing"_a)
      .def_static("on_queue", on_queue, "queue"_a, "sharing"_a)
      .def("queue", [](const HeldInterop& interop) -> HeldQueue { return interop->queue(); })
      .def_prop_ro("shared", [](const HeldInterop& interop) { return interop->shared(); })
      .def_prop_ro("description",
                   [](const HeldInterop& interop) { return interop->description(); });
  nb::class_<HeldSharedBuffer>(module, "Buffer")
      .def_static("allocate", allocate, "interop"_a, "type"_a, "size"_a)
      .def_static("wrap", wrap, "interop"_a, "type"_a, "id"_a)
      .def_prop_ro("id", [](const HeldSharedBuffer& buffer) { return buffer->id(); })
      .def_prop_ro("size", [](const HeldSharedBuffer& buffer) { return buffer->size(); })
      .def("mark_written_by_gl",
           [](const HeldSharedBuffer& buffer) { buffer->mark_written_by_gl(); });
  nb::class_<HeldScope>(module, "Scope")
      .def_static("acquire", acquire, "buffers"_a, "read_only"_a)
      .def("array", array_of, "buffer"_a)
      .def("release", [](const HeldScope& scope) { on_device([&] { scope->release(); }); });
}

}  // namespace ringlet::python
