// Arrays of more elements than 32 bits can count. They take 9 GB and some minutes.
#include <algorithm>

#include "algo/shapes.hpp"
#include "ringlet/algo/compact.hpp"
#include "ringlet/algo/gather.hpp"
#include "ringlet/algo/histogram.hpp"
#include "ringlet/algo/kernel.hpp"
#include "ringlet/algo/random.hpp"
#include "ringlet/algo/reduce.hpp"
#include "ringlet/algo/scan.hpp"
#include "ringlet/algo/sort.hpp"

namespace ringlet::algo {
namespace {

using testing::same;
using Bytes = std::vector<std::uint8_t>;

// The values repeat after a prime, so an index that wraps around shows.
constexpr std::size_t period = 251;
constexpr std::size_t periods = (std::size_t{1} << 32U) / period + 1000;
constexpr std::size_t large_size = period * periods;

class SlowLargeArrays : public testing::AlgoTest {
 protected:
  void SetUp() override {
    if (device.max_allocation < large_size)
      GTEST_SKIP() << "the device has no buffer of " << large_size;
    array = {context, large_size};
    Elementwise(context, {"uchar* x, long period", "x[i] = i % period;"})(queue, array,
                                                                          cl_long{period});
  }

  /// Whether all of `part` is `pattern` over and over.
  ::testing::AssertionResult repeats(const Array<std::uint8_t>& part, Bytes pattern) {
    while (pattern.size() < 1U << 24U) {
      const Bytes half = pattern;
      pattern.insert(pattern.end(), half.begin(), half.end());
    }
    for (std::size_t first = 0; first < part.size(); first += pattern.size()) {
      pattern.resize(std::min(pattern.size(), part.size() - first));
      auto result = same(down(part.slice(first, first + pattern.size())), pattern);
      if (!result) return result << ", from " << first;
    }
    return ::testing::AssertionSuccess();
  }

  Array<std::uint8_t> array;
};
IN_SHAPES(SlowLargeArrays, own, wide);

TEST_P(SlowLargeArrays, AreCopiedFilledAndScanned) {
  Bytes values(256 * period);
  Bytes sums(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = i % period;
    if (i > 0) sums[i] = sums[i - 1] + values[i - 1];
  }
  array.resize(queue, large_size + 3);
  EXPECT_TRUE(repeats(array.slice(0, large_size), values));
  exclusive_scan(queue, array, array);
  EXPECT_TRUE(repeats(array.slice(0, large_size), sums));
  fill(queue, array.slice(1, large_size), 9);
  EXPECT_TRUE(repeats(array.slice(1, large_size), {9}));
}

TEST_P(SlowLargeArrays, AreTransferredWholeAndFilledAtTheirFarEnd) {
  Bytes values = down(array);
  for (const std::size_t i : {std::size_t{1} << 31U, std::size_t{1} << 32U, large_size - 1}) {
    EXPECT_EQ(values[i], i % period);
    values[i] = 255;
  }
  write(queue, array, values);
  EXPECT_EQ(down(array.slice(large_size - 2, large_size)), (Bytes{period - 2, 255}));

  constexpr std::size_t edge = std::size_t{1} << 32U;
  fill(queue, array.slice(edge - 8, edge + 8).reinterpret<std::uint64_t>(), 0);
  fill(queue, array.slice(edge + 16, edge + 20).reinterpret<std::uint32_t>(), 0);
  std::fill_n(&values[edge - 8], 16, 0);
  std::fill_n(&values[edge + 16], 4, 0);
  for (const std::size_t first : {std::size_t{0}, edge - 32}) {
    EXPECT_EQ(down(array.slice(first, first + 64)), Bytes(&values[first], &values[first + 64]));
  }
}

TEST_P(SlowLargeArrays, AreReducedCountedAndSearched) {
  EXPECT_EQ(sum(queue, array), periods * (period * (period - 1) / 2));
  const Array<std::uint64_t> counts(context, 2);
  fill(queue, array.slice(large_size - 2, large_size - 1), 255);
  histogram(queue, array, std::vector<double>{0, 252, 256}, counts);
  EXPECT_EQ(down(counts), (std::vector<std::uint64_t>{large_size - 1, 1}));
  EXPECT_EQ(argmax(queue, array), large_size - 2);

  fill(queue, array, 0);
  const std::vector<std::int64_t> places{5, std::int64_t{1} << 31, large_size - 1};
  scatter(queue, up(Bytes{1, 2, 3}), up(places), array);
  EXPECT_EQ(down(nonzero(queue, array)), places);
  EXPECT_EQ(down(compact(queue, array, array)), (Bytes{1, 2, 3}));
  const auto gathered = poisoned<std::uint8_t>(3);
  gather(queue, array, up(places), gathered);
  EXPECT_EQ(down(gathered), (Bytes{1, 2, 3}));
}

TEST_P(SlowLargeArrays, AreSorted) {
  sort(queue, array);
  for (std::size_t key = 0; key < period; ++key) {
    ASSERT_TRUE(repeats(array.slice(key * periods, (key + 1) * periods), Bytes(1, key)));
  }
}

TEST_P(SlowLargeArrays, AreFilledWithRandomBits) {
  random_bits(queue, array, {3});
  constexpr std::size_t first = std::size_t{1} << 32U;
  const auto expected = poisoned<std::uint32_t>(100);
  Elementwise(context, {"uint* x, long first", "x[i] = philox_bits(3, 0, first / 4 + i);"})(
      queue, expected, cl_long{first});
  EXPECT_EQ(down(array.slice(first, first + 400)), down(expected.reinterpret<std::uint8_t>()));
}

}  // namespace
}  // namespace ringlet::algo
