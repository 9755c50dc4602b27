#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

// What the programs that compare.py runs have in common. Each is called as
// `program DEVICE SIZE` and prints a line for each measurement: operation, setting, seconds and the
// checksum of its answer.

namespace ringlet::bench {

using Numbers = std::vector<std::uint32_t>;

inline Numbers input_of(std::size_t size) {
  Numbers numbers(size);
  for (std::size_t i = 0; i < size; ++i) {
    const std::uint64_t mixed = (i + 1) * 0x9e3779b97f4a7c15U;
    numbers[i] = static_cast<std::uint32_t>((mixed ^ mixed >> 32U) * 0xd6e8feb86659fd93U >> 32U);
  }
  return numbers;
}

inline std::uint64_t checksum(const Numbers& numbers) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) sum += numbers[i] * (2 * i + 1);
  return sum;
}

/// Prints the median time of `work`, which must wait for the device, over at least three calls and
/// half a second, after one to warm up. `prepare` runs before each and is not timed.
template <class Prepare, class Work, class Answer>
void report(const char* operation, const char* setting, const Prepare& prepare, const Work& work,
            const Answer& answer) {
  using Clock = std::chrono::steady_clock;
  prepare();
  work();
  std::vector<double> seconds;
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(500);
  while (seconds.size() < 3 || Clock::now() < end) {
    prepare();
    const Clock::time_point start = Clock::now();
    work();
    seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::sort(seconds.begin(), seconds.end());
  std::printf("%s\t%s\t%.9f\t%s\n", operation, setting, seconds[seconds.size() / 2],
              std::to_string(checksum(answer())).c_str());
  std::fflush(stdout);
}

}  // namespace ringlet::bench
