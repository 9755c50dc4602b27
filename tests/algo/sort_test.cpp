#include "ringlet/algo/sort.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "algo/shapes.hpp"

namespace ringlet::algo {
namespace {

using testing::same;
using testing::throws;
using Uints = std::vector<std::uint32_t>;

template <class T, class Less = std::less<>>
Uints stable_order(const std::vector<T>& keys, Less less = {}) {
  Uints order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  const T* key = keys.data();
  std::stable_sort(order.data(), order.data() + order.size(),
                   [&](std::uint32_t a, std::uint32_t b) { return less(key[a], key[b]); });
  return order;
}

template <class T>
std::vector<T> in_order(const std::vector<T>& values, const Uints& order) {
  std::vector<T> moved;
  moved.reserve(order.size());
  for (const std::uint32_t place : order) moved.push_back(values[place]);
  return moved;
}

class SortTest : public testing::AlgoTest {
 protected:
  template <class T>
  Uints order_of(const std::vector<T>& keys, const SortOptions& options = {}) {
    const auto order = poisoned<std::uint32_t>(keys.size());
    argsort(queue, up(keys), order, options);
    return down(order);
  }

  template <class T>
  void check_floats() {
    using Limits = std::numeric_limits<T>;
    const std::vector<T> special{0,
                                 -T{0},
                                 Limits::quiet_NaN(),
                                 -Limits::quiet_NaN(),
                                 Limits::infinity(),
                                 -Limits::infinity(),
                                 Limits::denorm_min(),
                                 -Limits::denorm_min(),
                                 Limits::max(),
                                 Limits::lowest()};
    std::vector<T> keys = random<T>(40009);
    for (std::size_t i = 0; i < keys.size(); i += 7) keys[i] = special[i % special.size()];
    const auto less = [](T a, T b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
    const Uints expected = stable_order(keys, less);

    const auto sorted = up(keys);
    const auto order = poisoned<std::uint32_t>(keys.size());
    iota(queue, order);
    sort_by_key(queue, sorted, order);
    EXPECT_TRUE(same(down(order), expected));
    EXPECT_TRUE(same(down(sorted), in_order(keys, expected)));
    EXPECT_TRUE(same(order_of(keys, {.descending = true}),
                     stable_order(keys, [&](T a, T b) { return less(b, a); })));
  }
};

class SortBoundaries : public SortTest {};
IN_SHAPES(SortBoundaries, own, narrow, wide);

TEST_P(SortBoundaries, KeysInASlice) {
  const auto sizes = testing::boundaries(detail::sort_tuning(device, 4), longest(1100000));
  const Uints keys = random<std::uint32_t>(sizes.back() + 2);
  Uints expected{keys[0]};
  for (const std::size_t size : sizes) {
    const auto done = static_cast<std::ptrdiff_t>(expected.size());
    expected.insert(expected.end(), keys.data() + done, keys.data() + size + 1);
    std::sort(expected.data() + done, expected.data() + expected.size());
    std::inplace_merge(expected.data() + 1, expected.data() + done, expected.data() + size + 1);

    const auto array = up(Uints(keys.data(), keys.data() + size + 2));
    sort(queue, array.slice(1, size + 1));
    EXPECT_TRUE(same(down(array.slice(0, size + 1)), expected));
    EXPECT_EQ(down(array.slice(size + 1, size + 2))[0], keys[size + 1]);
  }
}

TEST_P(SortBoundaries, SignedKeysOfSixtyFourBitsKeepTheOrderOfEqualOnes) {
  for (const std::size_t size : testing::boundaries(detail::sort_tuning(device, 8), 100000)) {
    std::vector<std::int64_t> keys = random<std::int64_t>(size);
    for (std::int64_t& key : keys) key &= static_cast<std::int64_t>(0x8101810181018101U);
    EXPECT_TRUE(same(order_of(keys), stable_order(keys)));
  }
}

class Sorts : public SortTest {};
IN_SHAPES(Sorts, own, narrow);

TEST_P(Sorts, PutNanLastAndKeepEveryBitOfFloats) {
  check_floats<float>();
}

TEST_P(Sorts, PutNanLastAndKeepEveryBitOfDoubles) {
  check_floats<double>();
}

TEST_P(Sorts, CompareOnlyTheKeyBits) {
  const std::vector<int> keys = random<int>(70001);
  for (const std::size_t bits : {0, 1, 8, 9, 20, 31}) {
    const unsigned mask = (1U << bits) - 1;
    EXPECT_TRUE(
        same(order_of(keys, {.key_bits = bits}),
             stable_order(keys, [&](unsigned a, unsigned b) { return (a & mask) < (b & mask); })))
        << bits;
  }
  EXPECT_TRUE(same(order_of(keys, {.key_bits = 32}), stable_order(keys)));
  EXPECT_TRUE(same(order_of(keys, {.descending = true}), stable_order(keys, std::greater())));
}

TEST_P(Sorts, TakeKeysThatAreEqualOrInOrder) {
  Uints rising(70001);
  std::iota(rising.begin(), rising.end(), 0);
  const Uints falling(rising.rbegin(), rising.rend());
  EXPECT_TRUE(same(order_of(Uints(rising.size(), 0)), rising));
  EXPECT_TRUE(same(order_of(Uints(rising.size(), UINT32_MAX)), rising));
  EXPECT_TRUE(same(order_of(rising), rising));
  EXPECT_TRUE(same(order_of(falling), falling));
}

TEST_P(Sorts, MoveVectorsWithNarrowKeys) {
  const auto keys = random<std::int8_t>(40009);
  const auto words = random<std::uint32_t>(4 * keys.size() + 4);
  const auto values = up(words).reinterpret<cl_uint4>().slice(1, keys.size() + 1);
  const std::vector<cl_uint4> before = down(values);
  sort_by_key(queue, up(keys), values);
  EXPECT_TRUE(same(down(values), in_order(before, stable_order(keys))));
}

class Sorters : public SortTest {};
IN_SHAPES(Sorters, own);

TEST_P(Sorters, AreUsedAgainWithinTheirCapacity) {
  const Sorter sorter(queue, type_of<std::uint32_t>(), 100000);
  for (const std::size_t size : {100000, 17, 99999}) {
    Uints keys = random<std::uint32_t>(size);
    const auto array = up(keys);
    sorter.sort(array);
    std::sort(keys.begin(), keys.end());
    EXPECT_TRUE(same(down(array), keys));
  }
  const Array<std::uint32_t> large(context, 100001);
  EXPECT_TRUE(throws<ArgumentError>([&] { sorter.sort(large); }, {"capacity of 100000"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { sorter.sort(Array<int>()); }, {"uint, not int"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { sorter.sort_by_key(large, large); }, {"keys alone"}));
}

TEST_P(Sorters, RefuseArraysThatDoNotFit) {
  const Array<std::uint32_t> keys(context, 257);
  const auto refuses = [](const auto& call, std::string_view cause) {
    return throws<ArgumentError>(call, {cause});
  };
  EXPECT_TRUE(refuses([&] { sort(queue, keys, {.key_bits = 33}); }, "keys have 32"));
  EXPECT_TRUE(refuses([&] { sort(queue, keys.reinterpret<float>(), {.key_bits = 8}); }, "integer"));
  EXPECT_TRUE(refuses([&] { sort(queue, Array<cl_int2>()); }, "not int2"));
  EXPECT_TRUE(refuses([&] { sort_by_key(queue, keys, keys); }, "must not overlap"));
  EXPECT_TRUE(refuses([&] { sort_by_key(queue, keys, Array<std::uint32_t>()); }, "'values' has 0"));
  EXPECT_TRUE(refuses([&] { argsort(queue, keys, Array<std::uint8_t>(context, 257)); },
                      "cannot number 257"));
}

}  // namespace
}  // namespace ringlet::algo
