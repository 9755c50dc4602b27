// Scales an array on the best OpenCL device, and prints where the time went.
#include <iostream>
#include <vector>

#include "ringlet/compute/profiler.hpp"
#include "ringlet/compute/program.hpp"

namespace compute = ringlet::compute;

constexpr const char* source = R"(
__kernel void scale(__global REAL* values, REAL factor) {
  values[get_global_id(0)] *= factor;
})";

int main() try {
  compute::Profiler profiler;
  const compute::Queue queue(compute::select_device(), {.profiler = &profiler});
  const compute::Program program(queue.context(), source, {.defines = {{"REAL", "float"}}});
  const compute::Kernel scale = program.kernel("scale");

  const compute::Buffer<float> values = queue.upload(std::vector<float>{1, 2, 3});
  scale(queue, {.global = values.size()}, values, 2.5F);
  const std::vector<float> scaled = queue.download(values);

  std::cout << queue.device().name << '\n' << profiler.table();
  return scaled == std::vector<float>{2.5, 5, 7.5} ? 0 : 1;
} catch (const ringlet::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
