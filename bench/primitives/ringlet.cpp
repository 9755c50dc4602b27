// Ringlet's scan, reduction and sort, and a copy as their ceiling.
#include <fmt/core.h>

#include "protocol.hpp"
#include "ringlet/algo/kernel.hpp"
#include "ringlet/algo/reduce.hpp"
#include "ringlet/algo/scan.hpp"
#include "ringlet/algo/sort.hpp"

int main(int count, char** words) try {
  using namespace ringlet;
  if (count != 3) throw ArgumentError("usage: bench_primitives DEVICE SIZE");
  const compute::Queue queue(compute::select_device(words[1]));
  const std::size_t size = std::stoull(words[2]);
  const auto input = algo::upload(queue, bench::input_of(size));
  const algo::Array<std::uint32_t> output(queue.context(), size);
  const auto measure = [&](const char* operation, const auto& result, bool restores,
                           const auto& enqueue) {
    bench::report(
        operation, "",
        [&] {
          if (restores) copy(queue, input, output);
          queue.finish();
        },
        [&] {
          enqueue();
          queue.finish();
        },
        [&] { return download(queue, result); });
  };

  const algo::Elementwise copier(queue.context(), {"const uint4* x, uint4* y", "y[i] = x[i];"});
  measure("copy", output, false,
          [&] { copier(queue, input.reinterpret<cl_uint4>(), output.reinterpret<cl_uint4>()); });
  const algo::Scanner<std::uint32_t> scanner(queue, size);
  measure("scan", output, false, [&] { scanner(input, output); });
  const algo::Reducer<std::uint32_t> reducer(queue);
  const algo::Array<std::uint32_t> sum(queue.context(), 1);
  measure("reduce", sum, false, [&] { reducer.into(sum, input); });
  const algo::Sorter sorter(queue, input.type(), size);
  measure("sort", output, true, [&] { sorter.sort(output); });
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
