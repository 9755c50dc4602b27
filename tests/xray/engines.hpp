#pragma once

#include <gtest/gtest.h>

#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ringlet/xray/integrator.hpp"

namespace ringlet::xray::testing {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr Shape four{4, 4};

inline double total(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

/// "cpu", then "opencl0", "opencl1", ... for the devices present.
std::vector<std::string> engine_names();

/// A test that runs on each engine.
class OnEachEngine : public ::testing::TestWithParam<std::string> {
 protected:
  IntegratorOptions options(ErrorModel errors = ErrorModel::none,
                            Precision precision = Precision::float32) const;
};

/// Whether each value is within `tolerance` times (|expected| + `scale`). NaN matches NaN.
::testing::AssertionResult near(std::span<const double> actual, const std::vector<double>& expected,
                                double tolerance = 1e-6, double scale = 0);

/// Whether frame `first` of `a` and frame `second` of `b` have the very same sums.
::testing::AssertionResult identical(const Patterns& a, std::size_t first, const Patterns& b,
                                     std::size_t second);

/// `size` x `size` pixels of 1 mm, 100 mm away and untilted, with the beam in the middle.
Geometry square_geometry(std::size_t size);

/// Tilted about all axes, with pixels that are not square and the beam on the detector.
Geometry tilted_geometry(Shape shape);

}  // namespace ringlet::xray::testing

#define RUN_ON_EACH_ENGINE(suite)                                                         \
  INSTANTIATE_TEST_SUITE_P(On, suite,                                                     \
                           ::testing::ValuesIn(::ringlet::xray::testing::engine_names()), \
                           [](const auto& engine) { return engine.param; })
