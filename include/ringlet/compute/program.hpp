#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ringlet/compute/context.hpp"
#include "ringlet/compute/kernel.hpp"

namespace ringlet::compute {

namespace detail {
struct ProgramState;
}

struct BuildOptions {
  std::vector<std::pair<std::string, std::string>> defines;  ///< Macros: {{"PIXEL", "ushort"}}.
  std::string flags;                                         ///< For the compiler.
  bool cache = true;                                         ///< Use the disk cache.
};

/// OpenCL C compiled for one context. Copies share it. Thread-safe.
class Program {
 public:
  /// Compiles `source`, or loads it from the disk cache. Throws BuildError.
  Program(const Context& context, std::string_view source, const BuildOptions& options = {});

  /// The kernel of that name. It keeps the program alive.
  Kernel kernel(std::string_view name) const;

  /// What the compiler saw: the defines, then the source.
  const std::string& source() const;

  bool from_cache() const;
  cl_program handle() const;

 private:
  std::shared_ptr<detail::ProgramState> state_;
};

}  // namespace ringlet::compute
