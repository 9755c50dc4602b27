#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compute/driver.hpp"
#include "ringlet/compute/program.hpp"

namespace ringlet::compute::detail {

struct Parameter {
  using Kind = ArgumentKind;

  std::string name;
  std::string type_name;  ///< As the source spells it, without the `*` of a pointer.
  Kind kind = Kind::value;
  ElementType type;

  bool operator==(const Parameter&) const = default;
};

struct Signature {
  std::string name;
  std::vector<Parameter> parameters;

  bool operator==(const Signature&) const = default;
};

/// Compiles a program's source with some text appended.
using Recompile = std::function<Owned<cl_program>(const std::string& appendix)>;

/// The kernels of a program that was built from source with -cl-kernel-arg-info.
std::vector<Signature> read_signatures(cl_program program, cl_device_id device,
                                       const Recompile& recompile);

/// Whether an argument whose elements or value are of type `given` suits `parameter`.
bool accepts(const Parameter& parameter, const ElementType& given);

/// "float", "uint4", "struct of 12 bytes" or "raw bytes".
std::string describe(const ElementType& type);

const Signature& signature_of(const Kernel& kernel);

/// A kernel of `program` that errors and the profiler know by another name.
Kernel kernel_called(const Program& program, std::string_view function, std::string name);

}  // namespace ringlet::compute::detail
