#include "compute/vector_math.hpp"

#include <cmath>

#include "ringlet/compute/program.hpp"
#include "support/devices.hpp"

namespace ringlet::compute {
namespace {

class VectorMath : public testing::DeviceTest {
 protected:
  /// Checks `call` of a vector `x`, whose lanes are `values`.
  template <class T, class Right>
  void expect(const std::string& call, const std::vector<T>& values, const Right& right) const {
    const std::string type = (sizeof(T) == 4 ? "float" : "double") + std::to_string(values.size());
    const Program program(
        context, "__kernel void apply(__global V* p) { V x = *p, other; *p = CALL; }",
        {.defines = {{"V", type}, {"CALL", call}}, .flags = "-w", .cache = false});
    const Buffer<T> lanes = queue.upload(values);
    program.kernel("apply")(queue, {.global = 1}, lanes.template reinterpret<std::byte>());
    const std::vector<T> found = queue.download(lanes);
    for (std::size_t k = 0; k < values.size(); ++k) {
      const double wanted = right(static_cast<double>(values[k]));
      EXPECT_NEAR(found[k], wanted, 1e-5 * std::abs(wanted)) << call << ", lane " << k;
    }
  }
};
ON_EVERY_DEVICE(VectorMath);

TEST_P(VectorMath, ALargeAngleSpoilsNoOtherLane) {
  expect<float>("sin(x) + tan(x) + sincos(x, &other) * other", {0.01F, 0.001F, 0.5F, 1e9F},
                [](double x) { return std::sin(x) + std::tan(x) + std::sin(x) * std::cos(x); });
}

TEST_P(VectorMath, ZerosSpoilNoOtherPower) {
  if (!device.fp64) GTEST_SKIP() << "the device has no double precision";
  expect<double>("pow(x, 2.5) + pown(x, 3) + fmod(x, 2)",
                 {1e-3, 0.5, 3, 2, 0, 0, 0, 0, 0, 7, 0, 1e3, 0, 0, 4, 0},
                 [](double x) { return std::pow(x, 2.5) + x * x * x + std::fmod(x, 2); });
}

TEST(StandIns, GoOnlyBeforeCodeThatNeedsThem) {
  const Device pocl{.platform = "Portable Computing Language"};
  EXPECT_FALSE(detail::vector_math_stand_ins(pocl, "sin(x)").empty());
  EXPECT_TRUE(detail::vector_math_stand_ins(pocl, "asin(x) * cosine").empty());
  EXPECT_TRUE(detail::vector_math_stand_ins({.platform = "NVIDIA CUDA"}, "sin(x)").empty());
}

}  // namespace
}  // namespace ringlet::compute
