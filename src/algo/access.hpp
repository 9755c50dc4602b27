#pragma once

#include "algo/source/user_kernel.hpp"
#include "ringlet/algo/kernel.hpp"
#include "ringlet/algo/reduce.hpp"
#include "ringlet/algo/scan.hpp"

namespace ringlet::algo::detail {

/// The parameters behind the public handles, for bindings that convert their arguments.
struct Access {
  static const UserKernel& kernel(const Elementwise& handle);
  static const UserKernel& kernel(const Kernel& handle) { return *handle.kernel_; }
  static const UserKernel& kernel(const AnyScanner& handle);
  static const UserKernel& kernel(const AnyReducer& handle);

  static Type type(const AnyReducer& reducer) { return reducer.type_; }
  static void evaluate(const AnyReducer& reducer, void* result, std::optional<Count> count,
                       std::span<const Argument> arguments) {
    reducer.evaluate(result, count, arguments);
  }
};

}  // namespace ringlet::algo::detail
