#include "ringlet/algo/random.hpp"

#include <algorithm>
#include <cmath>

#include "algo/shapes.hpp"
#include "ringlet/algo/kernel.hpp"

namespace ringlet::algo {
namespace {

using testing::same;
using testing::throws;
using Uints = std::vector<std::uint32_t>;

constexpr std::size_t draws = 100003;

/// Kolmogorov and Smirnov's statistic, which passes 1.95 for one true sample in a thousand.
template <class T, class Distribution>
double distance(std::vector<T> sample, Distribution below) {
  std::sort(sample.data(), sample.data() + sample.size());
  const auto size = static_cast<double>(sample.size());
  double worst = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    worst = std::max(worst, std::abs(below(sample[i]) - (static_cast<double>(i) + 0.5) / size));
  }
  return worst * std::sqrt(size);
}

/// Of standard normal numbers, in units of its own standard deviation.
template <class T>
double correlation(const T* a, const T* b, std::size_t size) {
  double sum = 0;
  for (std::size_t i = 0; i < size; ++i) sum += a[i] * b[i];
  return std::abs(sum) / std::sqrt(static_cast<double>(size));
}

class Random : public testing::AlgoTest {
 protected:
  template <class T>
  void check_distributions() {
    const auto array = poisoned<T>(draws);
    random_uniform(queue, array, {1}, -2, 6);
    EXPECT_LT(distance(down(array), [](double x) { return (x + 2) / 8; }), 1.95);
    random_normal(queue, array, {1}, 10, 3);
    EXPECT_LT(
        distance(down(array), [](double x) { return std::erfc((10 - x) / std::sqrt(18)) / 2; }),
        1.95);

    const auto normal = [&](RandomStream stream) {
      random_normal(queue, array, stream);
      return down(array);
    };
    const std::vector<T> first = normal({1, 0});
    for (const std::size_t lag : {1, 2, 3, 4}) {
      EXPECT_LT(correlation(first.data(), first.data() + lag, draws - lag), 4) << lag;
    }
    constexpr std::uint64_t high = std::uint64_t{1} << 32U;
    for (const RandomStream other : {RandomStream{2, 0}, {1 + high, 0}, {1, 1}, {1, high}}) {
      EXPECT_LT(correlation(first.data(), normal(other).data(), draws), 4);
    }
  }
};
IN_SHAPES(Random, own);

TEST_P(Random, GivesPhiloxsKnownAnswersInAnyProgram) {
  const compute::Program program(context, std::string(random_source()) + R"(
      __kernel void known(__global uint4* out) {
        out[0] = philox_4x32(0, 0);
        out[1] = philox_4x32(0xffffffff, 0xffffffff);
        out[2] = philox_bits4(0x299f31d0a4093822, 0x0370734413198a2e, 0x85a308d3243f6a88);
      })");
  const compute::Buffer<std::uint32_t> out(context, 12);
  program.kernel("known")(queue, {.global = 1}, out);
  EXPECT_EQ(queue.download(out),
            (Uints{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8, 0x408f276d, 0x41c83b0e,
                   0xa20bc7c6, 0x6d5451fd, 0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST_P(Random, FloatsFollowTheirDistributions) {
  check_distributions<float>();
}

TEST_P(Random, DoublesFollowTheirDistributions) {
  if (!device.fp64) GTEST_SKIP() << "no double precision";
  check_distributions<double>();
}

TEST_P(Random, KernelsDrawWhatArraysAreFilledWith) {
  const Elementwise draw(context, {"uint* bits, float* uniform, float* normal", R"(
      bits[i] = philox_bits(7, 9, i);
      uniform[i] = philox_uniform(7, 9, i);
      normal[i] = philox_normal(7, 9, i);)"});
  for (const std::size_t size : {0, 1, 3, 4, 5, 1002}) {
    const auto bits = poisoned<std::uint32_t>(size + 2);
    const auto uniform = poisoned<float>(size);
    const auto normal = poisoned<float>(size);
    draw(queue, bits.slice(1, size + 1), uniform, normal);

    const auto filled_bits = poisoned<std::uint32_t>(size + 2);
    random_bits(queue, filled_bits.slice(1, size + 1), {7, 9});
    EXPECT_TRUE(same(down(filled_bits), down(bits)));
    const auto filled = poisoned<float>(size);
    random_uniform(queue, filled, {7, 9});
    EXPECT_TRUE(same(down(filled), down(uniform)));
    random_normal(queue, filled, {7, 9});
    EXPECT_TRUE(same(down(filled), down(normal)));
  }
}

TEST_P(Random, UniformNumbersStayInTheirRangeDespiteRounding) {
  const auto array = poisoned<float>(1000);
  random_uniform(queue, array, {}, 1, std::nextafter(1.F, 2.F));
  EXPECT_TRUE(same(down(array), std::vector<float>(1000, 1)));
  random_uniform(queue, array, {}, 0.7, 0.7000001);
  EXPECT_TRUE(same(down(array), std::vector<float>(1000, std::nextafter(0.7F, 1.F))));
}

TEST_P(Random, RefusesRangesAndTypesThatDoNotFit) {
  const Array<float> floats(context, 1);
  EXPECT_TRUE(throws<ArgumentError>([&] { random_uniform(queue, floats, {}, 1, 1); }, {"rise"}));
  EXPECT_TRUE(
      throws<ArgumentError>([&] { random_uniform(queue, floats, {}, 0, 1e39); }, {"finite"}));
  EXPECT_TRUE(
      throws<ArgumentError>([&] { random_normal(queue, floats, {}, 0, -1); }, {"negative"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { random_normal(queue, Array<int>(), {}); }, {"floats"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { random_bits(queue, floats, {}); }, {"integers"}));
}

}  // namespace
}  // namespace ringlet::algo
