#include "ringlet/algo/reduce.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "algo/affine.hpp"
#include "algo/shapes.hpp"

namespace ringlet::algo {
namespace {

using testing::throws;
using Floats = std::vector<float>;

class ReduceBoundaries : public testing::AlgoTest {};
IN_SHAPES(ReduceBoundaries, own, narrow, wide);

TEST_P(ReduceBoundaries, SumsDoNotWrap) {
  const auto sizes = testing::boundaries(detail::reduce_tuning(device, 8, true), longest(9000000));
  const auto values = random<std::uint32_t>(sizes.back() + 1);
  std::vector<std::uint64_t> expected(values.size());
  std::inclusive_scan(values.begin() + 1, values.end(), expected.begin() + 1, std::plus(),
                      std::uint64_t{0});
  const auto array = up(values);
  for (const std::size_t size : sizes) {
    EXPECT_EQ(sum(queue, array.slice(1, size + 1)), expected[size]) << size;
  }
}

TEST_P(ReduceBoundaries, AFusedMapAndAnOperatorThatDoesNotCommute) {
  const auto sizes = testing::boundaries(detail::reduce_tuning(device, 8, false), longest(1100000));
  const auto values = random<std::uint64_t>(sizes.back());
  std::vector<std::uint64_t> expected{testing::affine_neutral};
  for (std::size_t i = 0; i < values.size(); ++i) {
    expected.push_back(testing::then(expected.back(), (values[i] + i) | testing::affine_neutral));
  }
  const Reducer<std::uint64_t> compose(
      queue, {"const ulong* a, ulong b", "(a[i] + i) | b", testing::affine});
  const auto array = up(values);
  const auto results = poisoned<std::uint64_t>(2);
  for (const std::size_t size : sizes) {
    EXPECT_EQ(compose(array.slice(0, size), testing::affine_neutral), expected[size]) << size;
    compose.into(results.slice(1, 2), Count{size}, array, testing::affine_neutral);
    EXPECT_EQ(down(results)[1], expected[size]) << size;
  }
}

class Reductions : public testing::AlgoTest {};
IN_SHAPES(Reductions, own, narrow);

TEST_P(Reductions, FindTheFirstExtreme) {
  for (const std::size_t size :
       testing::boundaries(detail::reduce_tuning(device, 16, true), 300000)) {
    if (size == 0) continue;
    const auto values = random<std::int16_t>(size);
    const auto array = up(values);
    const auto least = std::min_element(values.begin(), values.end());
    EXPECT_EQ(min(queue, array), *least) << size;
    EXPECT_EQ(argmin(queue, array), least - values.begin()) << size;
  }
  EXPECT_EQ(argmin(queue, up(std::vector<std::int16_t>(70000, INT16_MAX))), 0U);
}

TEST_P(Reductions, LetNanWin) {
  Floats values = random<float>(70001);
  for (float& value : values) value -= 2000;
  const auto greatest = std::max_element(values.begin(), values.end());
  EXPECT_EQ(max(queue, up(values)), *greatest);
  EXPECT_EQ(argmax(queue, up(values)), greatest - values.begin());
  values[5] = std::numeric_limits<float>::infinity();
  for (const std::size_t place : {70000, 33333, 17, 0}) {
    values[place] = std::nanf("");
    EXPECT_TRUE(std::isnan(max(queue, up(values)))) << place;
    EXPECT_EQ(argmax(queue, up(values)), place);
  }
}

TEST_P(Reductions, OfFloatsRepeatAndStayAccurate) {
  Floats a = random<float>(3000017);
  for (float& value : a) value += 1000;
  const Floats b(a.size(), 0.1F);
  const double exact = std::accumulate(a.begin(), a.end(), 0.0) * 0.1F;
  const auto x = up(a);
  const auto y = up(b);
  const float first = dot(queue, x, y);
  EXPECT_NEAR(first / exact, 1, 1e-6);
  for (int run = 0; run < 5; ++run) EXPECT_EQ(dot(queue, x, y), first);
}

class Reducers : public testing::AlgoTest {};
IN_SHAPES(Reducers, own);

TEST_P(Reducers, WorkLaneByLaneOnVectors) {
  const auto points = up(std::vector<cl_float2>{{{1, -2}}, {{-3, std::nanf("")}}, {{5, 6}}});
  const cl_float2 least = min(queue, points);
  EXPECT_EQ(least.s[0], -3);
  EXPECT_TRUE(std::isnan(least.s[1]));
  const cl_char2 most = max(queue, up(std::vector<cl_char2>{{{-7, 2}}, {{-9, 4}}}));
  EXPECT_EQ(most.s[0], -7);
  EXPECT_EQ(most.s[1], 4);
}

TEST_P(Reducers, MultiplyIntegersInSixtyFourBits) {
  const auto values = up(std::vector<int>{INT32_MIN, 3});
  EXPECT_EQ(dot(queue, values, values), (std::int64_t{1} << 62) + 9);
}

TEST_P(Reducers, RunOverACountWithoutAnArray) {
  const Reducer<std::int64_t> squares(queue, {.arguments = "", .input = "i * i"});
  EXPECT_EQ(squares(Count{100000}), 333328333350000);
  EXPECT_TRUE(throws<ArgumentError>([&] { squares(); }, {"needs a count"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { squares.into(Array<int>(context, 1), Count{1}); },
                                    {"'result' must hold long"}));
}

TEST_P(Reducers, RefuseArraysWithoutAnAnswer) {
  const Array<float> array(context, 4);
  EXPECT_TRUE(throws<ArgumentError>([&] { max(queue, Array<float>()); }, {"max", "empty"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { argmin(queue, Array<float>()); }, {"argmin", "empty"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { argmin(queue, array.reinterpret<cl_float2>()); },
                                    {"numbers, not float2"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { dot(queue, array, array.slice(0, 3)); }, {"'b' has 3"}));
}

// Its loops end after 65535 rounds, which one work-item streaming through a chunk would pass.
TEST(Tuning, MesasDriverForProcessorsGetsWorkGroups) {
  const compute::Device mesa{.type = compute::DeviceType::cpu,
                             .name = "llvmpipe (LLVM 15.0.6, 256 bits)",
                             .platform = "rusticl",
                             .local_memory = 32 << 10,
                             .max_work_group = 1024,
                             .compute_units = 8};
  EXPECT_TRUE(detail::reduce_tuning(mesa, 4, true).in_groups);
  EXPECT_TRUE(detail::elementwise_tuning(mesa, 1024).in_groups);
  EXPECT_LE(detail::sort_tuning(mesa, 4).tile() * 4, mesa.local_memory / 4);
}

}  // namespace
}  // namespace ringlet::algo
