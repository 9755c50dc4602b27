// Every kernel on inputs that are small enough for Oclgrind.
#include <algorithm>
#include <numeric>

#include "algo/affine.hpp"
#include "algo/shapes.hpp"
#include "ringlet/algo/compact.hpp"
#include "ringlet/algo/gather.hpp"
#include "ringlet/algo/histogram.hpp"
#include "ringlet/algo/random.hpp"
#include "ringlet/algo/reduce.hpp"
#include "ringlet/algo/scan.hpp"
#include "ringlet/algo/sort.hpp"

namespace ringlet::algo {
namespace {

using testing::same;
using Uints = std::vector<std::uint32_t>;
using Ulongs = std::vector<std::uint64_t>;

class Sample : public testing::AlgoTest {
 protected:
  /// Two chunks, and in narrow groups so many tiles that a chunk has two.
  std::size_t size_for(const detail::Tuning& tuning) const {
    return tuning.tile() * (tuning.group_size == 32 ? tuning.most_chunks : 1) + 37;
  }
};
IN_SHAPES(Sample, cores, narrow, wide);

TEST_P(Sample, Scan) {
  Uints values = random<std::uint32_t>(size_for(detail::scan_tuning(device, 4)));
  const auto array = up(values);
  exclusive_scan(queue, array, array);
  std::exclusive_scan(values.begin(), values.end(), values.begin(), 0U);
  EXPECT_TRUE(same(down(array), values));
}

TEST_P(Sample, SegmentedScanAndCompaction) {
  Uints values = random<std::uint32_t>(1009);
  std::vector<std::uint8_t> starts(values.size());
  starts[700] = starts[1008] = 1;
  const auto array = up(values);
  inclusive_scan(queue, array, array, {.starts = up(starts)});
  for (std::size_t i = 1; i < values.size(); ++i) values[i] += starts[i] == 0 ? values[i - 1] : 0;
  EXPECT_TRUE(same(down(array), values));
  EXPECT_EQ(down(compact(queue, array, up(starts))), (Uints{values[700], values[1008]}));
}

TEST_P(Sample, Reduce) {
  Ulongs values = random<std::uint64_t>(size_for(detail::reduce_tuning(device, 8, false)));
  for (std::uint64_t& value : values) value |= testing::affine_neutral;
  const auto array = up(values);
  const Reducer<std::uint64_t> compose(queue, {.op = testing::affine});
  EXPECT_EQ(compose(array),
            std::accumulate(values.begin(), values.end(), testing::affine_neutral, testing::then));
  EXPECT_EQ(argmin(queue, array), std::ranges::min_element(values) - values.begin());
}

TEST_P(Sample, Sort) {
  const Uints keys = random<std::uint32_t>(size_for(detail::sort_tuning(device, 4)));
  const auto order = poisoned<std::uint32_t>(keys.size());
  argsort(queue, up(keys), order, {.key_bits = 8});
  Uints expected(keys.size());
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::stable_sort(expected, {}, [&](std::uint32_t place) { return keys[place] % 256; });
  EXPECT_TRUE(same(down(order), expected));
}

TEST_P(Sample, SortOfWidePairs) {
  Ulongs keys = random<std::uint64_t>(1009);
  const auto twice = [&] {
    Ulongs words;
    for (const std::uint64_t key : keys) words.insert(words.end(), {key, ~key});
    return words;
  };
  const auto values = up(twice());
  sort_by_key(queue, up(keys), values.reinterpret<cl_ulong2>(), {.key_bits = 8});
  std::ranges::stable_sort(keys, {}, [](std::uint64_t key) { return key % 256; });
  EXPECT_TRUE(same(down(values), twice()));
}

TEST_P(Sample, Histogram) {
  const auto values = random<std::uint16_t>(size_for(detail::histogram_tuning(device)));
  for (const std::size_t bins : {16, 16384}) {
    const auto counts = poisoned<std::uint64_t>(bins);
    histogram(queue, up(values), 0, 65536, counts);
    Ulongs expected(bins);
    for (const std::size_t value : values) ++expected[value * bins / 65536];
    EXPECT_TRUE(same(down(counts), expected));
  }
}

TEST_P(Sample, RandomGatherAndScatter) {
  const auto bits = poisoned<std::uint32_t>(3);
  random_bits(queue, bits, {});
  const auto indices = up(Uints{2, 0, 2});
  const auto gathered = poisoned<std::uint32_t>(3);
  gather(queue, bits, indices, gathered);
  EXPECT_EQ(down(gathered), (Uints{0xbc57ac4c, 0x6627e8d5, 0xbc57ac4c}));
  scatter(queue, indices, indices, bits);
  EXPECT_EQ(down(bits), (Uints{0, 0xe169c58d, 2}));
}

}  // namespace
}  // namespace ringlet::algo
