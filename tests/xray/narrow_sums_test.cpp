// A device sends the sums of many bins in a shorter form.

#include <random>

#include "ringlet/xray/combine.hpp"
#include "xray/engines.hpp"

namespace ringlet::xray::testing {
namespace {

class LargeCake : public OnEachEngine {};
RUN_ON_EACH_ENGINE(LargeCake);

TEST_P(LargeCake, HasTheSumsOfDoublePrecisionWithFewMarkersOrMany) {
  const Shape shape{60, 70};
  const std::size_t frames = 18;
  std::mt19937 random(1);
  std::vector<std::uint16_t> counts(frames * shape.size());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const std::size_t frame = i / shape.size();
    const bool is_marker = random() % (frame == 3 ? 2 : 2000) == 0;
    counts[i] = is_marker ? 65535 : static_cast<std::uint16_t>(random() % 100);
  }
  const FrameView all(counts, shape);
  std::vector<double> factors(frames);
  std::iota(factors.begin(), factors.end(), 2);
  const PlanOptions plan{.bins = 331, .rows = Rows{101}};
  const Integrator integrator(tilted_geometry(shape), plan, options(ErrorModel::poisson));
  const Patterns cakes = integrator.integrate(all, {factors});
  const Patterns right =
      Integrator(tilted_geometry(shape), plan, {ErrorModel::poisson, Precision::float64})
          .integrate(all, {factors});
  for (const std::size_t k : {0, 1, 3, 15, 16, 17}) {
    SCOPED_TRACE(k);
    EXPECT_TRUE(near(cakes.intensity(k), right.intensity(k), 1e-6));
    EXPECT_TRUE(near(cakes.sigma(k), right.sigma(k), 1e-6));
    EXPECT_TRUE(near(cakes.standard_deviation(k), right.standard_deviation(k), 1e-6));
    EXPECT_TRUE(near(cakes.count(k), {right.count(k).begin(), right.count(k).end()}, 1e-6));
    EXPECT_TRUE(identical(cakes, k, integrator.integrate(all.slice(k), {{factors[k]}}), 0));
  }
  const Patterns doubled = merge(std::array{cakes, cakes});
  EXPECT_EQ(total(doubled.normalization(7)), 2 * total(cakes.normalization(7)));

  const Patterns plain =
      Integrator(tilted_geometry(shape), plan, options()).integrate(all, {factors});
  EXPECT_TRUE(near(plain.intensity(17), right.intensity(17), 1e-6));
  EXPECT_TRUE(plain.sigma(17).empty());
}

}  // namespace
}  // namespace ringlet::xray::testing
