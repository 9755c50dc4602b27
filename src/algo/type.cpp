#include "ringlet/algo/type.hpp"

#include <fmt/core.h>

#include "ringlet/compute/argument.hpp"

namespace ringlet::algo {
namespace {

void check_lanes(std::size_t lanes) {
  if ((lanes >= 1 && lanes <= 4) || lanes == 8 || lanes == 16) return;
  throw ArgumentError(fmt::format("a vector has 2, 3, 4, 8 or 16 lanes, not {}", lanes));
}

}  // namespace

std::size_t Type::size() const {
  check_lanes(lanes);
  return size_of(dtype) * (lanes == 3 ? 4 : lanes);
}

std::string Type::name() const {
  check_lanes(lanes);
  std::string text(compute::opencl_name(dtype));
  return lanes == 1 ? text : text + std::to_string(lanes);
}

}  // namespace ringlet::algo
