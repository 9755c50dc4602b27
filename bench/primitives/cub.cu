// CUB's scan, reduction and sort, on CUDA's first device.
#include <cstdlib>
#include <cub/cub.cuh>

#include "protocol.hpp"

namespace {

using ringlet::bench::Numbers;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

/// `call` takes CUB's scratch memory and its size. `result` gives the answer's address.
template <class Prepare, class Call, class Result>
void measure(const char* operation, const Prepare& prepare, const Call& call, const Result& result,
             std::size_t answer_size) {
  std::size_t bytes = 0;
  void* scratch = nullptr;
  check(call(scratch, bytes));
  check(cudaMalloc(&scratch, bytes));
  ringlet::bench::report(
      operation, "",
      [&] {
        prepare();
        check(cudaDeviceSynchronize());
      },
      [&] {
        check(call(scratch, bytes));
        check(cudaDeviceSynchronize());
      },
      [&] {
        Numbers answer(answer_size);
        check(cudaMemcpy(answer.data(), result(), 4 * answer_size, cudaMemcpyDeviceToHost));
        return answer;
      });
  check(cudaFree(scratch));
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) {
    std::fprintf(stderr, "usage: bench_primitives_cub DEVICE SIZE\n");
    return 2;
  }
  const int size = std::stoi(words[2]);
  const Numbers numbers = ringlet::bench::input_of(size);
  const std::size_t bytes = 4 * numbers.size();
  std::uint32_t* input = nullptr;
  std::uint32_t* output = nullptr;
  std::uint32_t* spare = nullptr;
  for (std::uint32_t** array : {&input, &output, &spare}) check(cudaMalloc(array, bytes));
  check(cudaMemcpy(input, numbers.data(), bytes, cudaMemcpyHostToDevice));

  measure(
      "scan", [] {},
      [&](void* scratch, std::size_t& room) {
        return cub::DeviceScan::ExclusiveSum(scratch, room, input, output, size);
      },
      [&] { return output; }, size);
  measure(
      "reduce", [] {},
      [&](void* scratch, std::size_t& room) {
        return cub::DeviceReduce::Sum(scratch, room, input, output, size);
      },
      [&] { return output; }, 1);
  cub::DoubleBuffer<std::uint32_t> keys(output, spare);
  measure(
      "sort", [&] { check(cudaMemcpy(keys.Current(), input, bytes, cudaMemcpyDeviceToDevice)); },
      [&](void* scratch, std::size_t& room) {
        return cub::DeviceRadixSort::SortKeys(scratch, room, keys, size);
      },
      [&] { return keys.Current(); }, size);
}
