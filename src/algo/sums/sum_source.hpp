#pragma once

#include <optional>
#include <string>
#include <utility>

#include "algo/source/user_source.hpp"
#include "algo/tuning.hpp"
#include "ringlet/algo/reduce.hpp"
#include "ringlet/algo/scan.hpp"

namespace ringlet::algo::detail {

/// What is summed: a Type, or a struct from the preamble.
struct SumType {
  SumType(Type number) : name(number.name()), size(number.size()), type(number) {}
  SumType(std::string struct_name, std::size_t bytes) : name(std::move(struct_name)), size(bytes) {}

  std::string name;
  std::size_t size;
  std::optional<Type> type;
};

/// A caller's code, compiled with the kernels that suit the device.
struct SumProgram {
  UserSource source;
  compute::Program program;
  Tuning tuning;
  bool scans;
  std::size_t sum_size;
  std::size_t item_size;  ///< A sum, with the flag of a segmented scan.
};

SumProgram build_reduction(const compute::Context& context, const SumType& type,
                           const ReduceCode& code);
SumProgram build_scan(const compute::Context& context, const SumType& type, const ScanCode& code);

}  // namespace ringlet::algo::detail
