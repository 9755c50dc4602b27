// The host time of one checked kernel call, beside the bare OpenCL calls that do the same.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

#include "ringlet/algo/kernel.hpp"

namespace {

namespace algo = ringlet::algo;
namespace compute = ringlet::compute;

constexpr const char* source = R"(
__kernel void axpy(__global const float* x, __global float* y, float a, uint n) {
  const size_t i = get_global_id(0);
  if (i < n) y[i] += a * x[i];
})";

struct Form {
  const char* name;
  std::function<void()> call;
  std::vector<double> microseconds;
};

/// The forms take turns, so that all meet the same noise.
void compare(const compute::Queue& queue, std::vector<Form> forms) {
  constexpr int calls = 100;
  constexpr std::size_t rounds = 501;
  for (std::size_t round = 0; round < rounds; ++round) {
    for (Form& form : forms) {
      const auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < calls; ++i) form.call();
      const std::chrono::duration<double, std::micro> time =
          std::chrono::steady_clock::now() - start;
      queue.finish();
      form.microseconds.push_back(time.count() / calls);
    }
  }
  fmt::print("{}\n", queue.device().name);
  for (Form& form : forms) {
    std::ranges::sort(form.microseconds);
    fmt::print("  {:34}{:6.2f} us\n", form.name, form.microseconds[rounds / 2]);
  }
}

void measure(const compute::Device& device) {
  constexpr std::size_t size = 16;
  constexpr cl_uint count = size;
  constexpr float factor = 2;
  const compute::Queue queue(device);
  const auto x = queue.upload(std::vector<float>(size));
  const auto y = queue.upload(std::vector<float>(size));
  const algo::Array<float> x_array = x;
  const algo::Array<float> y_array = y;

  const compute::Kernel plain = compute::Program(queue.context(), source).kernel("axpy");
  const algo::KernelCode code{"const float* x, float* y, float a", "y[i] += a * x[i];"};
  const algo::Elementwise elementwise(queue.context(), code);
  const algo::Kernel generated(queue.context(), code);
  const compute::Launch launch{.global = size, .group = size};
  const compute::Launch quiet{.global = size, .group = size, .event = false};

  const auto bare = [&, kernel = plain.handle(), input = x.handle(),
                     output = y.handle()](cl_event* event) {
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &input);
    clSetKernelArg(kernel, 1, sizeof(cl_mem), &output);
    clSetKernelArg(kernel, 2, sizeof(factor), &factor);
    clSetKernelArg(kernel, 3, sizeof(count), &count);
    clEnqueueNDRangeKernel(queue.handle(), kernel, 1, nullptr, &size, &size, 0, nullptr, event);
    if (event != nullptr) clReleaseEvent(*event);
  };
  cl_event event = nullptr;
  compare(queue,
          {{"bare OpenCL", [&] { bare(nullptr); }},
           {"compute::Kernel", [&] { plain(queue, quiet, x, y, factor, count); }},
           {"algo::Kernel", [&] { generated(queue, quiet, x_array, y_array, factor); }},
           {"algo::Elementwise", [&] { elementwise(queue, x_array, y_array, factor); }},
           {"bare OpenCL, with an event", [&] { bare(&event); }},
           {"compute::Kernel, with an event", [&] { plain(queue, launch, x, y, factor, count); }},
           {"algo::Kernel, with an event",
            [&] { generated(queue, launch, x_array, y_array, factor); }}});
}

}  // namespace

int main() try {
  for (const compute::Device& device : compute::list_devices()) measure(device);
} catch (const ringlet::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
