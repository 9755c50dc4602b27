#pragma once

#include "grid/kernel/interface.hpp"
#include "ringlet/compute/program.hpp"

namespace ringlet::grid::detail {

/// Where a watched kernel raises its alarm. Without a buffer it is not watched.
struct Alarm {
  compute::Buffer<cl_uint> buffer;
  cl_uint code = 0;
};

/// The kernel of a checked rule for a box that is not empty, whose size is compiled into it.
class Sweep {
 public:
  Sweep(const Grid& grid, const Interface& interface, const Rule& rule, const Box& given,
        bool watched, const std::string& name);

  void operator()(const compute::Queue& queue, const Interface::Bound& bound,
                  const Alarm& alarm) const;

  const std::string& source() const { return source_; }

 private:
  std::string source_;
  compute::Launch launch_;
  std::optional<compute::Kernel> kernel_;
};

}  // namespace ringlet::grid::detail
