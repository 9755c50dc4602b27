#include "ringlet/algo/scan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <thread>

#include "algo/affine.hpp"
#include "algo/shapes.hpp"
#include "ringlet/algo/compact.hpp"

namespace ringlet::algo {
namespace {

using testing::same;
using testing::throws;
using Uints = std::vector<std::uint32_t>;
using Ulongs = std::vector<std::uint64_t>;

class ScanBoundaries : public testing::AlgoTest {};
IN_SHAPES(ScanBoundaries, own, cores, narrow, wide);

TEST_P(ScanBoundaries, ExclusiveSumsAndTheirTotal) {
  const auto sizes = testing::boundaries(detail::scan_tuning(device, 4), 17000000);
  const Uints values = random<std::uint32_t>(sizes.back());
  Uints expected(values.size() + 1);
  std::inclusive_scan(values.begin(), values.end(), expected.begin() + 1);
  const auto input = up(values);
  for (const std::size_t size : sizes) {
    const auto sums = poisoned<std::uint32_t>(size + 1);
    exclusive_scan(queue, input.slice(0, size), sums.slice(0, size),
                   {.total = sums.slice(size, size + 1)});
    EXPECT_TRUE(same(down(sums), {expected.data(), expected.data() + size + 1}));
  }
}

TEST_P(ScanBoundaries, InclusiveInPlaceWithAnOperatorThatDoesNotCommute) {
  const auto sizes = testing::boundaries(detail::scan_tuning(device, 8), longest(1100000));
  Ulongs values = random<std::uint64_t>(sizes.back() + 2);
  for (std::uint64_t& value : values) value |= testing::affine_neutral;
  Ulongs sums = values;
  std::partial_sum(values.begin() + 1, values.end(), sums.begin() + 1, testing::then);
  for (const std::size_t size : sizes) {
    const auto array = up(Ulongs(values.data(), values.data() + size + 2));
    inclusive_scan(queue, array.slice(1, size + 1), array.slice(1, size + 1), {testing::affine});
    Ulongs expected(sums.data(), sums.data() + size + 1);
    expected.push_back(values[size + 1]);
    EXPECT_TRUE(same(down(array), expected));
  }
}

class Scans : public testing::AlgoTest {};
IN_SHAPES(Scans, own, narrow);

TEST_P(Scans, RestartInSegmentsOfEveryLength) {
  const auto sizes = testing::boundaries(detail::scan_tuning(device, 16), 300000);
  Ulongs values = random<std::uint64_t>(sizes.back());
  for (std::uint64_t& value : values) value |= testing::affine_neutral;
  const Scanner<std::uint64_t> scanner(queue, values.size(),
                                       {.arguments = "const Sum* x, const uint* keys, ulong2* sums",
                                        .input = "x[i]",
                                        .output = "sums[i] = (ulong2)(exclusive, inclusive);",
                                        .starts = "keys[i] != keys[i - 1]",
                                        .op = testing::affine});
  for (const std::uint32_t mean_length : {1, 3, 1000, 100000}) {
    Uints keys = random<std::uint32_t>(values.size());
    for (std::uint32_t& key : keys) key = key % mean_length == 0 ? 1 : 0;
    std::partial_sum(keys.begin(), keys.end(), keys.begin());
    Ulongs expected;
    for (std::size_t i = 0; i < values.size(); ++i) {
      expected.push_back(i > 0 && keys[i] == keys[i - 1] ? expected.back()
                                                         : testing::affine_neutral);
      expected.push_back(testing::then(expected.back(), values[i]));
    }
    const auto x = up(values);
    const auto device_keys = up(keys);
    for (const std::size_t size : sizes) {
      const auto sums = poisoned<cl_ulong2>(size);
      scanner(Count{size}, x, device_keys, sums);
      EXPECT_TRUE(same(down(sums.reinterpret<std::uint64_t>()),
                       {expected.data(), expected.data() + 2 * size}));
      EXPECT_EQ(down(scanner.total())[0],
                size > 0 ? expected[2 * size - 1] : testing::affine_neutral);
    }
  }
}

TEST_P(Scans, FuseAStablePartitionThroughTheTotal) {
  const Scanner<std::uint32_t> partition(
      queue, 300000,
      {.arguments = "const uint* x, uint* out, uint limit",
       .input = "x[i] < limit",
       .output = "out[value ? exclusive : total + i - inclusive] = x[i];"});
  for (const std::size_t size : testing::boundaries(detail::scan_tuning(device, 4), 300000)) {
    Uints values = random<std::uint32_t>(size);
    const auto out = poisoned<std::uint32_t>(size);
    partition(up(values), out, 1U << 30U);
    const auto rest =
        std::stable_partition(values.begin(), values.end(), [](auto x) { return x < 1U << 30U; });
    EXPECT_TRUE(same(down(out), values));
    EXPECT_EQ(down(partition.total())[0], rest - values.begin());
  }
}

TEST_P(Scans, FinishInPlaceThoughTheFirstTileWaitsForTheLast) {
  const detail::Tuning tuning = detail::scan_tuning(device, 4);
  if (tuning.look_back.window == 0) GTEST_SKIP() << "no work-group waits for another";
  Uints values = random<std::uint32_t>(600 * tuning.tile());
  const Scanner<std::uint32_t> scanner(queue, values.size(),
                                       {.arguments = "Sum* x, uint* marks",
                                        .input = "hold_up(marks, i, n) + x[i]",
                                        .output = "x[i] = exclusive;",
                                        .preamble = R"(
      uint hold_up(__global uint* marks, long i, long n) {
        if (i == n - 1) atomic_inc(marks);
        for (int k = 0; i == 0 && k < 200000000 && atomic_add(marks, 0) == 0; ++k) {}
        for (int k = 0; i == 0 && k < 50000 && atomic_add(marks, 0) < 9; ++k) {}
        if (i % 100000 == 1) atomic_inc(marks + 1);
        return 0;
      })"});
  const auto array = up(values);
  const auto marks = up(Uints(2));
  scanner(array, marks);
  std::exclusive_scan(values.begin(), values.end(), values.begin(), 0U);
  EXPECT_TRUE(same(down(array), values));
  if (compute::select_device(device.index).compute_units > 1) {
    EXPECT_GT(down(marks)[1], values.size() / 100000 + 1) << "no tile was scanned twice";
  }
}

TEST_P(Scans, AreNotMisledByWhatEarlierCallsPublished) {
  const std::size_t size = 2 * detail::scan_tuning(device, 4).tile() + 1;
  const Array<std::uint32_t> array(context, size);
  for (std::uint32_t call = 1; call < 1100; ++call) {
    const auto part = array.slice(0, call % 3 == 0 ? 1 : size);
    fill(queue, part, call);
    exclusive_scan(queue, part, part);
    ASSERT_EQ(down(part.slice(part.size() - 1, part.size()))[0], call * (part.size() - 1));
  }
}

TEST_P(Scans, WrapSignedSumsAndAreSafeFromTheCallersMacros) {
  const Scanner<int> scanner(
      queue, 300007,
      {.output = "sums[i] = inclusive < exclusive ? ALL + row + k + end : 0;",
       .preamble = "#define row 100",
       .build = {.defines = {{"ALL", "total"}, {"end", "3"}}, .flags = "-Dk=20 -D tile=1"}});
  std::vector<int> values(scanner.capacity(), 1);
  values[0] = INT32_MAX;
  const auto array = up(values);
  scanner(array, array);
  values.assign(values.size(), 0);
  values[1] = INT32_MIN + 300005 + 123;
  EXPECT_TRUE(same(down(array), values));
}

TEST_P(Scans, OfFloatsRepeatAndStayAccurate) {
  const std::vector<float> values(3000017, 0.1F);
  const auto input = up(values);
  const auto sums = poisoned<float>(values.size());
  inclusive_scan(queue, input, sums);
  const std::vector<float> first = down(sums);
  double worst = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    worst = std::max(worst, std::abs(first[i] / (static_cast<double>(i + 1) * 0.1F) - 1));
  }
  EXPECT_LT(worst, 2e-5);  // One running sum would be 4% off.
  for (int run = 0; run < 3; ++run) {
    inclusive_scan(queue, input, sums);
    EXPECT_TRUE(same(down(sums), first));
  }
}

TEST_P(Scans, OfTheWidestVectorsFitInLocalMemory) {
  constexpr std::size_t size = 1009;
  Ulongs values = random<std::uint64_t>(16 * size);
  std::vector<std::uint8_t> starts(size);
  starts[500] = 2;
  const auto array = up(values);
  inclusive_scan(queue, array.reinterpret<cl_ulong16>(), array.reinterpret<cl_ulong16>(),
                 {.op = Operator::max(), .starts = up(starts)});
  for (std::size_t i = 16; i < values.size(); ++i) {
    if (starts[i / 16] == 0) values[i] = std::max(values[i], values[i - 16]);
  }
  EXPECT_TRUE(same(down(array), values));
}

TEST_P(Scans, CompactAndFindFlags) {
  for (const std::size_t size : testing::boundaries(detail::scan_tuning(device, 4), 300000)) {
    const auto values = random<double>(size);
    auto flags = random<std::uint8_t>(size);
    std::vector<double> kept;
    std::vector<std::int64_t> places;
    for (std::size_t i = 0; i < size; ++i) {
      if ((flags[i] &= 0x82U) == 0) continue;
      kept.push_back(values[i]);
      places.push_back(static_cast<std::int64_t>(i));
    }
    EXPECT_TRUE(same(down(compact(queue, up(values), up(flags))), kept));
    EXPECT_TRUE(same(down(nonzero(queue, up(flags))), places));
  }
}

class Scanners : public testing::AlgoTest {};
IN_SHAPES(Scanners, own);

TEST_P(Scanners, WidenToTheTypeOfTheSums) {
  const auto sums = poisoned<std::int64_t>(3);
  inclusive_scan(queue, up(std::vector<std::int8_t>{-128, -128, 1}), sums);
  EXPECT_EQ(down(sums), (std::vector<std::int64_t>{-128, -256, -255}));
}

TEST_P(Scanners, KeepTheTotalThatTheOutputSaw) {
  const Scanner<float> scanner(queue, 300000, {.output = "sums[i] = total;"});
  for (std::size_t size = 100003; size < scanner.capacity(); size += 10007) {
    const auto array = up(random<float>(size));
    scanner(array, array);
    EXPECT_EQ(down(array.slice(0, 1)), down(scanner.total())) << size;
  }
}

TEST_P(Scanners, NeedNoMemoryForACallAndRefuseMoreThanTheirCapacity) {
  constexpr std::size_t capacity = 300000;
  const Scanner<std::uint32_t> scanner(queue, capacity);
  const auto ones = up(Uints(capacity + 1, 1));
  // With the context's memory all taken, any allocation would throw.
  device.global_memory = context.allocated_bytes();
  const compute::Queue tight(device);
  const Scanner<std::uint32_t> tight_scanner(tight, capacity);
  const auto tight_ones = upload(tight, Uints(capacity + 1, 1));
  ASSERT_THROW(Array<char>(tight.context(), 1), compute::AllocationError);
  tight_scanner(Count{capacity}, tight_ones, tight_ones);
  EXPECT_EQ(download(tight, tight_scanner.total()), Uints{capacity});

  EXPECT_TRUE(
      throws<ArgumentError>([&] { scanner(ones, ones); }, {"300001", "capacity of 300000"}));
  EXPECT_TRUE(same(down(ones), Uints(capacity + 1, 1)));
}

TEST_P(Scanners, RefuseArraysThatDoNotFit) {
  const Array<std::uint32_t> array(context, 4);
  const auto refuses = [&](const AnyArray& values, const AnyArray& sums, const ScanOptions& options,
                           std::string_view cause) {
    return throws<ArgumentError>([&] { exclusive_scan(queue, values, sums, options); },
                                 {"exclusive_scan", cause});
  };
  EXPECT_TRUE(refuses(array.slice(0, 3), array.slice(1, 4), {}, "same array, or not overlap"));
  EXPECT_TRUE(refuses(array, array.slice(0, 3), {}, "'sums' has 3"));
  EXPECT_TRUE(refuses(array.reinterpret<float>(), array, {}, "floats"));
  EXPECT_TRUE(refuses(array, array, {{"min(a, b)", "INFINITY"}}, "INFINITY does not fit in uint"));
  EXPECT_TRUE(refuses(array, array, {.starts = Array<char>(context, 5)}, "'starts' has 5"));
  EXPECT_TRUE(refuses(array, array, {.total = Array<int>(context, 1)}, "'total' must hold uint"));
  EXPECT_TRUE(refuses(array, array, {.total = array.slice(0, 1)}, "must not overlap"));
}

TEST_P(Scanners, ShareAQueueAmongThreads) {
  constexpr std::uint32_t size = 200003;
  std::vector<std::jthread> threads;
  for (std::uint32_t step = 1; step <= 4; ++step) {
    threads.emplace_back([this, step] {
      Uints expected(size);
      for (std::uint32_t i = 0; i < size; ++i) expected[i] = i * step;
      const auto values = up(Uints(size, step));
      const Array<std::uint32_t> sums(context, size);
      for (int run = 0; run < 20; ++run) {
        exclusive_scan(queue, values, sums);
        EXPECT_TRUE(same(down(sums), expected));
      }
    });
  }
}

}  // namespace
}  // namespace ringlet::algo
