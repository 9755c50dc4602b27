#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "algo/access.hpp"
#include "handles.hpp"

namespace ringlet::python {
namespace {

using namespace nb::literals;
using algo::detail::Access;
using algo::detail::UserKernel;
using compute::detail::ElementType;

using Count = std::optional<std::size_t>;
using Sizes = std::vector<std::size_t>;

/// What all kinds of kernel have: arguments, preamble, name and flags for the compiler.
using Common = std::tuple<std::string, std::string, std::string, std::string>;

template <class Code>
Code code_of(const Common& common) {
  Code code;
  std::tie(code.arguments, code.preamble, code.name, code.build.flags) = common;
  return code;
}

std::optional<algo::Count> to_count(Count count) {
  return count ? std::optional(algo::Count{*count}) : std::nullopt;
}

/// Name, kind, number type or -1, lanes, and the bytes of one element or 0.
using Parameter = std::tuple<std::string, int, int, std::size_t, std::size_t>;

template <class Handle>
std::vector<Parameter> parameters(const Held<Handle>& handle) {
  std::vector<Parameter> all;
  for (const auto& [name, kind, type, lanes] : Access::kernel(*handle).parameters()) {
    const bool is_number = type.kind == ElementType::Kind::number;
    all.emplace_back(name, static_cast<int>(kind), is_number ? static_cast<int>(type.dtype) : -1,
                     lanes, type.bytes);
  }
  return all;
}

/// The Python side gives an array as such, a value as its bytes and local memory as its size. The
/// tuple keeps them alive.
std::vector<algo::Argument> convert(const UserKernel& kernel, const nb::tuple& given) {
  kernel.check_count(given.size());
  std::vector<algo::Argument> arguments;
  arguments.reserve(given.size());
  for (const UserKernel::Expected& parameter : kernel.parameters()) {
    const nb::handle argument = given[arguments.size()];
    ElementType type = parameter.type;
    if (nb::isinstance<HeldArray>(argument)) {
      const algo::AnyArray& array = *nb::cast<const HeldArray&>(argument);
      const bool holds_structs = type.kind == ElementType::Kind::structure;
      arguments.push_back(holds_structs ? UserKernel::bytes(array) : algo::Argument(array));
    } else if (nb::isinstance<nb::bytes>(argument)) {
      const auto bytes = nb::borrow<nb::bytes>(argument);
      if (bytes.size() != type.bytes) type = {ElementType::Kind::structure, {}, bytes.size()};
      arguments.push_back(UserKernel::value(bytes.c_str(), type));
    } else {
      if (type.bytes == 0) kernel.refuse_argument(arguments.size(), "has elements of unknown size");
      arguments.push_back(UserKernel::local(nb::cast<std::size_t>(argument), type));
    }
  }
  return arguments;
}

compute::WorkSize to_work_size(const Sizes& sizes) {
  if (sizes.size() > 3) throw ArgumentError("a launch has at most three axes");
  compute::WorkSize work;
  work.axes = sizes.size();
  std::copy(sizes.begin(), sizes.end(), work.size.begin());
  return work;
}

template <class Handle>
Held<Handle> make_kernel(const HeldQueue& queue, const Common& common, const std::string& body) {
  auto code = code_of<algo::KernelCode>(common);
  code.body = body;
  return on_device([&] { return Handle(queue->context(), code); });
}

void run_elementwise(const Held<algo::Elementwise>& kernel, const HeldQueue& queue, Count count,
                     const nb::tuple& given) {
  const auto arguments = convert(Access::kernel(*kernel), given);
  on_device([&] { kernel->enqueue(*queue, to_count(count), arguments); });
}

HeldEvent run_kernel(const Held<algo::Kernel>& kernel, const HeldQueue& queue, const Sizes& global,
                     const Sizes& group, const std::vector<const HeldEvent*>& after,
                     const nb::tuple& given) {
  const auto arguments = convert(Access::kernel(*kernel), given);
  return on_device([&] {
    compute::Launch launch{to_work_size(global), to_work_size(group)};
    for (const HeldEvent* event : after) launch.after.push_back(**event);
    return kernel->enqueue(*queue, launch, arguments);
  });
}

Held<algo::AnyScanner> make_scanner(const HeldQueue& queue, const Common& common,
                                    const TypeCode& type, std::size_t capacity,
                                    const algo::Operator& op, const std::string& input,
                                    const std::string& output, const std::string& starts) {
  auto code = code_of<algo::ScanCode>(common);
  std::tie(code.op, code.input, code.output, code.starts) = std::tie(op, input, output, starts);
  return on_device([&] { return algo::AnyScanner(*queue, to_type(type), capacity, code); });
}

void run_scanner(const Held<algo::AnyScanner>& scanner, Count count, const nb::tuple& given) {
  const auto arguments = convert(Access::kernel(*scanner), given);
  on_device([&] { scanner->enqueue(to_count(count), arguments); });
}

Held<algo::AnyReducer> make_reducer(const HeldQueue& queue, const Common& common,
                                    const TypeCode& type, const algo::Operator& op,
                                    const std::string& input) {
  auto code = code_of<algo::ReduceCode>(common);
  std::tie(code.op, code.input) = std::tie(op, input);
  return on_device([&] { return algo::AnyReducer(*queue, to_type(type), code); });
}

void reduce_into(const Held<algo::AnyReducer>& reducer, const HeldArray& result, Count count,
                 const nb::tuple& given) {
  const auto arguments = convert(Access::kernel(*reducer), given);
  on_device([&] { reducer->enqueue(*result, to_count(count), arguments); });
}

nb::bytes evaluate(const Held<algo::AnyReducer>& reducer, Count count, const nb::tuple& given) {
  const auto arguments = convert(Access::kernel(*reducer), given);
  return element_from(Access::type(*reducer), [&](void* result) {
    Access::evaluate(*reducer, result, to_count(count), arguments);
  });
}

template <class Handle>
nb::class_<Held<Handle>> bind_compiled(nb::module_& module, const char* name) {
  return nb::class_<Held<Handle>>(module, name)
      .def("parameters", parameters<Handle>)
      .def(
          "check_count",
          [](const Held<Handle>& handle, std::size_t count) {
            Access::kernel(*handle).check_count(count);
          },
          "count"_a)
      .def_prop_ro("source", [](const Held<Handle>& handle) { return handle->source(); });
}

}  // namespace

void bind_kernels(nb::module_& module) {
  bind_compiled<algo::Elementwise>(module, "Elementwise")
      .def_static("make", make_kernel<algo::Elementwise>, "queue"_a, "common"_a, "body"_a)
      .def("run", run_elementwise, "queue"_a, "count"_a.none(), "arguments"_a);
  bind_compiled<algo::Kernel>(module, "Kernel")
      .def_static("make", make_kernel<algo::Kernel>, "queue"_a, "common"_a, "body"_a)
      .def("run", run_kernel, "queue"_a, "global_size"_a, "group_size"_a, "after"_a, "arguments"_a)
      .def_prop_ro("max_work_group",
                   [](const Held<algo::Kernel>& kernel) { return kernel->max_work_group(); });
  bind_compiled<algo::AnyScanner>(module, "Scanner")
      .def_static("make", make_scanner, "queue"_a, "common"_a, "type"_a, "capacity"_a, "op"_a,
                  "input"_a, "output"_a, "starts"_a)
      .def("run", run_scanner, "count"_a.none(), "arguments"_a)
      .def("total",
           [](const Held<algo::AnyScanner>& scanner) -> HeldArray { return scanner->total(); });
  bind_compiled<algo::AnyReducer>(module, "Reducer")
      .def_static("make", make_reducer, "queue"_a, "common"_a, "type"_a, "op"_a, "input"_a)
      .def("into", reduce_into, "result"_a, "count"_a.none(), "arguments"_a)
      .def("evaluate", evaluate, "count"_a.none(), "arguments"_a);
}

}  // namespace ringlet::python
