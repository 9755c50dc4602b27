#include "ringlet/algo/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "algo/shapes.hpp"

namespace ringlet::algo {
namespace {

using testing::same;
using testing::throws;
using Counts = std::vector<std::uint64_t>;
using Edges = std::vector<double>;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// A long double holds any value and any edge.
template <class T>
Counts searched(const std::vector<T>& values, const Edges& edges) {
  Counts counts(edges.size() - 1);
  for (const long double value : values) {
    if (!(value >= edges.front() && value <= edges.back())) continue;
    ++counts[std::upper_bound(edges.data(), &edges.back(), value) - edges.data() - 1];
  }
  return counts;
}

class HistogramTest : public testing::AlgoTest {
 protected:
  template <class T>
  Counts counted(const std::vector<T>& values, const Edges& edges) {
    const auto counts = poisoned<std::uint64_t>(edges.size()).slice(1, edges.size());
    histogram(queue, up(values), edges, counts);
    return down(counts);
  }
};

class Histograms : public HistogramTest {};
IN_SHAPES(Histograms, own, narrow);

TEST_P(Histograms, CountEachValueOnceInBinsOfAnyWidth) {
  const Edges edges{-900, -899.9, -10, -10, 0, 1e-3, 500, 999};
  for (const std::size_t size : testing::boundaries(detail::histogram_tuning(device), 300000)) {
    const auto values = random<float>(size);
    EXPECT_TRUE(same(counted(values, edges), searched(values, edges))) << size;
  }
}

TEST_P(Histograms, HaveFewEqualBinsOrMoreThanLocalMemoryHolds) {
  const auto values = random<float>(100003);
  const std::size_t local = detail::most_local_bins(device);
  for (const std::size_t bins : {std::size_t{1}, local, local + 1}) {
    Edges edges;
    for (std::size_t k = 0; k <= bins; ++k) edges.push_back(-512 + static_cast<double>(k) / 256);
    const auto counts = poisoned<std::uint64_t>(bins);
    histogram(queue, up(values), edges.front(), edges.back(), counts);
    EXPECT_TRUE(same(down(counts), searched(values, edges))) << bins;
  }
}

class Bins : public HistogramTest {};
IN_SHAPES(Bins, own);

TEST_P(Bins, AreExactAtEdgesThatAFloatCannotHold) {
  const Edges edges{-1e300, 0.1, 0.2, 0.3, 0.5};
  std::vector<float> values{std::nanf(""), HUGE_VALF, -HUGE_VALF, -3e38F};
  for (const float edge : {0.1F, 0.2F, 0.3F, 0.5F}) {
    values.insert(values.end(), {std::nextafter(edge, 0.F), edge, std::nextafter(edge, 1.F)});
  }
  EXPECT_EQ(counted(values, edges), searched(values, edges));
  EXPECT_EQ(counted(values, {-infinity, 0, infinity}), (Counts{2, 13}));
}

TEST_P(Bins, AreExactForIntegersAtAndBeyondTheirRange) {
  constexpr std::int64_t large = std::int64_t{1} << 60;
  const std::vector<std::int64_t> values{INT64_MIN, -3,    -2,        0,        2,
                                         large - 1, large, large + 1, INT64_MAX};
  for (const Edges& edges :
       {Edges{-1e30, -1e20, -2.5, 0.2, 0.7, 0x1p60, 0x1p63, 1e30}, Edges{-2, 0x1p60},
        Edges{1e20, 1e30}, Edges{-1e30, -1e20}, Edges{0.2, 0.7}, Edges{0, 2, 2}}) {
    EXPECT_EQ(counted(values, edges), searched(values, edges));
  }
}

TEST_P(Bins, ThatMakeNoSenseAreRefused) {
  const std::vector<float> values{1};
  const Array<std::uint64_t> counts(context, 2);
  EXPECT_TRUE(throws<ArgumentError>([&] { counted(values, {0, 2, 1}); }, {"from 2 to 1"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { counted(values, {0, std::nan("")}); }, {"nan"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { counted(values, {0}); }, {"bins, not 0"}));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] {
        histogram(queue, up(values), Edges{0, 1}, counts);
      },
      {"2 bins need 3 edges"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { histogram(queue, up(values), 1, 1, counts); }, {"rise"}));
}

}  // namespace
}  // namespace ringlet::algo
