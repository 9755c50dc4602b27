#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compute/signature.hpp"

namespace ringlet::compute::detail {

struct KernelState;

struct ProgramState {
  Context context;
  std::string source;
  Owned<cl_program> handle;
  std::vector<Signature> signatures;
  bool from_cache = false;
};

std::shared_ptr<KernelState> make_kernel(const std::shared_ptr<const ProgramState>& program,
                                         const Signature& signature);

}  // namespace ringlet::compute::detail
