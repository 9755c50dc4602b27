#include "xray/engines.hpp"

#include <algorithm>
#include <cmath>

namespace ringlet::xray::testing {

std::vector<std::string> engine_names() {
  std::vector<std::string> names{"cpu"};
  for (const compute::Device& device : compute::list_devices()) {
    names.push_back("opencl" + std::to_string(device.index));
  }
  return names;
}

IntegratorOptions OnEachEngine::options(ErrorModel errors, Precision precision) const {
  IntegratorOptions result{errors, precision};
  if (GetParam() != "cpu")
    result.queue.emplace(compute::select_device(std::stoul(GetParam().substr(6))));
  return result;
}

::testing::AssertionResult near(std::span<const double> actual, const std::vector<double>& expected,
                                double tolerance, double scale) {
  if (actual.size() != expected.size()) {
    return ::testing::AssertionFailure() << actual.size() << " values, not " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::isnan(actual[i]) && std::isnan(expected[i])) continue;
    if (!(std::abs(actual[i] - expected[i]) <= tolerance * (std::abs(expected[i]) + scale))) {
      return ::testing::AssertionFailure()
             << "value " << i << " is " << actual[i] << ", not " << expected[i];
    }
  }
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult identical(const Patterns& a, std::size_t first, const Patterns& b,
                                     std::size_t second) {
  for (const auto sum : {&Patterns::signal, &Patterns::variance, &Patterns::normalization,
                         &Patterns::normalization_squared, &Patterns::count}) {
    const std::span<const double> expected = (b.*sum)(second);
    auto result = near((a.*sum)(first), {expected.begin(), expected.end()}, 0);
    if (!result) return result << " in frame " << first;
  }
  if (a.overloads(first) == b.overloads(second)) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "the overloads of frame " << first << " differ";
}

Geometry square_geometry(std::size_t size) {
  const double middle = 0.5e-3 * static_cast<double>(size);
  return {{.pixel1 = 1e-3, .pixel2 = 1e-3, .shape = {size, size}}, 0.1, middle, middle};
}

Geometry tilted_geometry(Shape shape) {
  return {{.pixel1 = 1e-3, .pixel2 = 0.8e-3, .shape = shape},
          0.06,
          0.41e-3 * static_cast<double>(shape.rows),
          0.37e-3 * static_cast<double>(shape.columns),
          0.05,
          -0.03,
          0.4,
          0.9e-10};
}

}  // namespace ringlet::xray::testing
