#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <vector>

#include "ringlet/compute/program.hpp"

namespace ringlet::bench {

/// The median time of `repeats` calls, after one to warm up.
template <class Work>
double median_seconds(std::size_t repeats, const Work& work) {
  using Clock = std::chrono::steady_clock;
  work();
  std::vector<double> seconds(repeats);
  for (double& time : seconds) {
    const Clock::time_point start = Clock::now();
    work();
    time = std::chrono::duration<double>(Clock::now() - start).count();
  }
  std::ranges::sort(seconds);
  return seconds[repeats / 2];
}

/// A device's ceiling: the bytes that a copy kernel reads plus those that it writes.
inline double copy_bytes_per_second(const compute::Queue& queue) {
  const compute::Program program(queue.context(), R"(
      __kernel void copy(__global const uint4* from, __global uint4* to) {
        to[get_global_id(0)] = from[get_global_id(0)];
      })");
  const compute::Kernel copy = program.kernel("copy");
  const std::size_t bytes = std::min(std::size_t{1} << 30, queue.device().max_allocation / 4);
  const compute::Buffer<cl_uint4> from(queue.context(), bytes / sizeof(cl_uint4));
  const compute::Buffer<cl_uint4> to(queue.context(), from.size());
  queue.fill(from, {{1, 2, 3, 4}});
  constexpr int launches = 8;
  const double seconds = median_seconds(5, [&] {
    for (int i = 0; i < launches; ++i) copy(queue, {.global = from.size()}, from, to);
    queue.finish();
  });
  return 2.0 * launches * static_cast<double>(from.size_bytes()) / seconds;
}

}  // namespace ringlet::bench
