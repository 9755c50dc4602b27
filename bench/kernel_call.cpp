// The host time of one checked kernel call, beside the bare OpenCL calls that do the same.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "ringlet/compute/program.hpp"

namespace {

namespace compute = ringlet::compute;

constexpr const char* source = R"(
__kernel void axpy(__global const float* x, __global float* y, float a, uint n) {
  const size_t i = get_global_id(0);
  if (i < n) y[i] += a * x[i];
})";

template <class Call>
double microseconds_per_call(const compute::Queue& queue, const Call& call) {
  constexpr int calls = 100;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  queue.finish();
  return time.count() / calls;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

void measure(const compute::Device& device) {
  constexpr std::size_t size = 64;
  constexpr cl_uint count = size;
  constexpr float factor = 2;
  const compute::Queue queue(device);
  const compute::Kernel axpy = compute::Program(queue.context(), source).kernel("axpy");
  const auto x = queue.upload(std::vector<float>(size));
  const auto y = queue.upload(std::vector<float>(size));

  const auto checked = [&] { axpy(queue, {.global = size, .group = size}, x, y, factor, count); };
  const auto bare = [&, kernel = axpy.handle(), input = x.handle(), output = y.handle()] {
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &input);
    clSetKernelArg(kernel, 1, sizeof(cl_mem), &output);
    clSetKernelArg(kernel, 2, sizeof(factor), &factor);
    clSetKernelArg(kernel, 3, sizeof(count), &count);
    clEnqueueNDRangeKernel(queue.handle(), kernel, 1, nullptr, &size, &size, 0, nullptr, nullptr);
  };
  std::vector<double> checked_times;
  std::vector<double> bare_times;
  for (int round = 0; round < 501; ++round) {
    checked_times.push_back(microseconds_per_call(queue, checked));
    bare_times.push_back(microseconds_per_call(queue, bare));
  }
  fmt::print("{}: checked {:.2f} us, bare {:.2f} us\n", device.name, median(checked_times),
             median(bare_times));
}

}  // namespace

int main() try {
  for (const compute::Device& device : compute::list_devices()) measure(device);
} catch (const ringlet::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
