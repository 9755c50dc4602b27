// Boost.Compute's scan, reduction and sorts.
#include <fmt/core.h>

// Before Boost, which would choose another version of OpenCL.
#include "ringlet/compute/queue.hpp"

#include <boost/compute/algorithm/exclusive_scan.hpp>
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/sort.hpp>
#include <boost/compute/container/vector.hpp>

#include "protocol.hpp"

int main(int count, char** words) try {
  using namespace ringlet;
  namespace peer = boost::compute;
  using Vector = peer::vector<cl_uint>;
  if (count != 3) throw ArgumentError("usage: bench_primitives_boost DEVICE SIZE");
  const compute::Queue ours(compute::select_device(words[1]));
  peer::command_queue queue(ours.handle());
  const bench::Numbers numbers = bench::input_of(std::stoull(words[2]));
  const Vector input(numbers.begin(), numbers.end(), queue);
  Vector output(numbers.size(), queue.get_context());
  Vector sum(1, queue.get_context());
  const auto measure = [&](const char* operation, const char* setting, const Vector& result,
                           bool restores, const auto& enqueue) {
    bench::report(
        operation, setting,
        [&] {
          if (restores) peer::copy(input.begin(), input.end(), output.begin(), queue);
          queue.finish();
        },
        [&] {
          enqueue();
          queue.finish();
        },
        [&] {
          bench::Numbers answer(result.size());
          peer::copy(result.begin(), result.end(), answer.begin(), queue);
          return answer;
        });
  };

  measure("scan", "", output, false,
          [&] { peer::exclusive_scan(input.begin(), input.end(), output.begin(), queue); });
  measure("reduce", "", sum, false,
          [&] { peer::reduce(input.begin(), input.end(), sum.begin(), queue); });
  measure("sort", "its own choice", output, true,
          [&] { peer::sort(output.begin(), output.end(), queue); });
  // That is a merge sort on a processor, and this on a GPU.
  if (ours.device().type == compute::DeviceType::cpu) {
    measure("sort", "radix", output, true,
            [&] { peer::detail::radix_sort(output.begin(), output.end(), queue); });
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
