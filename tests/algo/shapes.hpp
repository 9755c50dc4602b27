#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ostream>
#include <string>
#include <type_traits>
#include <vector>

#include "algo/tuning.hpp"
#include "ringlet/algo/array.hpp"
#include "support/errors.hpp"

namespace ringlet::testing {

/// The algorithms follow a device's description. By changing that, any device runs those of any
/// other.
enum class Shape {
  own,     ///< As the device is.
  cores,   ///< A processor with three cores.
  narrow,  ///< A GPU of one unit with work-groups of 32 and 16 KiB, whose boundaries come early.
  wide,    ///< A GPU with NVIDIA's work-groups and local memory, but no PTX or 64-bit atomics.
};

struct ShapedDevice {
  compute::Device device;
  std::string name;
};

inline void PrintTo(const ShapedDevice& shaped, std::ostream* out) {
  *out << to_string(shaped.device.type);
}

/// Every device in each of the shapes.
std::vector<ShapedDevice> shaped_devices(std::initializer_list<Shape> shapes);

/// 0, 1, primes, and the lengths up to `most` around which `tuning` changes what it does.
std::vector<std::size_t> boundaries(const algo::detail::Tuning& tuning, std::size_t most);

class AlgoTest : public ::testing::TestWithParam<ShapedDevice> {
 protected:
  /// Random bits; for floats, numbers between -1000 and 1000.
  template <class T>
  std::vector<T> random(std::size_t size) {
    std::vector<T> values(size);
    T* data = values.data();
    for (std::size_t i = 0; i < size; ++i) {
      state_ = state_ * 6364136223846793005U + 1442695040888963407U;
      const std::uint64_t bits = (state_ ^ state_ >> 32U) * 0xd6e8feb86659fd93U;
      if constexpr (std::is_floating_point_v<T>) {
        data[i] = static_cast<T>(static_cast<double>(bits) * 0x1p-64 * 2000 - 1000);
      } else {
        data[i] = static_cast<T>(bits >> (64 - 8 * sizeof(T)));
      }
    }
    return values;
  }

  template <class T>
  algo::Array<T> up(const std::vector<T>& values) {
    return algo::upload(queue, values);
  }

  template <class T>
  std::vector<T> down(const algo::Array<T>& array) {
    return algo::download(queue, array);
  }

  /// A new array that holds a pattern, so that an element that is never written shows.
  template <class T>
  algo::Array<T> poisoned(std::size_t size) {
    return up(std::vector<std::uint8_t>(size * sizeof(T), 0xa5)).template reinterpret<T>();
  }

  /// The boundaries of a real GPU come late, and it is quick enough to reach them.
  std::size_t longest(std::size_t usual) const {
    return device.type != compute::DeviceType::cpu && device.compute_units > 1 ? 17000000 : usual;
  }

  compute::Device device = GetParam().device;
  compute::Context context{device};
  compute::Queue queue{context};

 private:
  std::uint64_t state_ = 1;
};

/// Compares every bit, and names the first element that differs.
template <class T>
::testing::AssertionResult same(const std::vector<T>& found, const std::vector<T>& expected) {
  if (found.size() != expected.size()) {
    return ::testing::AssertionFailure() << found.size() << " elements, not " << expected.size();
  }
  const auto bytes = [&](const std::vector<T>& values, std::size_t first, std::size_t count) {
    return std::string_view(reinterpret_cast<const char*>(values.data() + first),
                            count * sizeof(T));
  };
  if (bytes(found, 0, found.size()) == bytes(expected, 0, found.size())) {
    return ::testing::AssertionSuccess();
  }
  std::size_t i = 0;
  while (bytes(found, i, 1) == bytes(expected, i, 1)) ++i;
  return ::testing::AssertionFailure()
         << "element " << i << " of " << found.size() << " is "
         << ::testing::PrintToString(found[i]) << ", not " << ::testing::PrintToString(expected[i]);
}

}  // namespace ringlet::testing

/// Runs the TEST_P cases of an AlgoTest on each device in each of the shapes that follow.
#define IN_SHAPES(suite, ...)                                                          \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::ValuesIn([] {                           \
                             using enum ::ringlet::testing::Shape;                     \
                             return ::ringlet::testing::shaped_devices({__VA_ARGS__}); \
                           }()),                                                       \
                           [](const auto& row) { return row.param.name; })
