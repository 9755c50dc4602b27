#include <rapidcheck.h>

#include <cmath>
#include <numbers>
#include <random>

#include "support/errors.hpp"
#include "xray/engines.hpp"
#include "xray/plan/pixel_map.hpp"
#include "xray/reference.hpp"

namespace ringlet::xray::testing {
namespace {

using ringlet::testing::throws;

constexpr int unit_count = static_cast<int>(Unit::arcsinh_q_angstrom) + 1;

Patterns integrate_ones(const Geometry& geometry, const PlanOptions& options) {
  const std::vector<float> ones(geometry.detector.shape.size(), 1);
  return Integrator(geometry, options, {.precision = Precision::float64})
      .integrate({ones, geometry.detector.shape});
}

TEST(Units, FollowTheirFormulasInEveryOrientationAndBehindTheSample) {
  Geometry geometry = tilted_geometry({40, 50});
  for (int number = 0; number < unit_count; ++number) {
    const auto unit = static_cast<Unit>(number);
    EXPECT_EQ(parse_unit(to_string(unit)), unit);
    for (int orientation = 1; orientation <= 4; ++orientation) {
      geometry.detector.orientation = static_cast<Orientation>(orientation);
      geometry.rot1 = orientation == 4 ? 2.5 : 0.05;
      for (const DetectorPoint point : {DetectorPoint{0, 0}, {3.5, 47.5}, {39, 2}, {17.5, 19.5}}) {
        const double expected = reference::position(geometry, unit, point.row, point.column);
        EXPECT_NEAR(PixelMap(geometry).position(unit, point), expected, 1e-12 * std::abs(expected))
            << to_string(unit) << " in orientation " << orientation;
      }
    }
  }
  EXPECT_EQ(parse_unit("log(q.nm)"), Unit::log_q_nm);
  EXPECT_TRUE(throws<ArgumentError>([] { parse_unit("q"); }, {"'q'", "q_nm^-1", "2th_deg"}));
}

TEST(Plan, WeightsMatchTheReferenceOnRandomGeometries) {
  rc::detail::TestParams parameters;
  parameters.seed = 7;
  parameters.maxSuccess = 40;
  const auto property = [] {
    const auto between = [](int low, int high) {
      return *rc::gen::resize(100, rc::gen::inRange(low, high));
    };
    const auto side = [&] { return static_cast<std::size_t>(between(20, 50)); };
    Geometry geometry = tilted_geometry({side(), side()});
    geometry.detector.orientation = static_cast<Orientation>(between(1, 5));
    geometry.rot1 = between(-100, 100) * 1e-3;
    geometry.rot3 = between(-300, 300) * 1e-2;
    PlanOptions options{.bins = static_cast<std::size_t>(between(1, 60)),
                        .unit = *rc::gen::element(Unit::q_nm, Unit::two_theta_deg, Unit::r_mm),
                        .split = static_cast<Split>(between(0, 3)),
                        .range = Range{2.5, between(10, 40) + 0.1},
                        .logarithmic = between(0, 2) == 1};
    if (between(0, 2) == 1) {
      const double start = between(-180, 180);
      options.sector = Range{start, start + between(1, 360)};
    }
    std::vector<double> frame(geometry.detector.shape.size());
    std::mt19937 random(1);
    for (double& value : frame) value = 1 + static_cast<double>(random() % 1000);
    Integrator integrator(geometry, options, {ErrorModel::counts, Precision::float64});
    integrator.set_solid_angle(false);
    const Patterns patterns = integrator.integrate({frame, geometry.detector.shape});

    const std::vector<double> edges(patterns.edges().begin(), patterns.edges().end());
    const reference::Pixels pixels{frame, std::vector(frame.size(), 0.0),
                                   std::vector(frame.size(), 1.0)};
    const reference::Sums sums = reference::sum(reference::weights(geometry, options, edges),
                                                options.bins, pixels, ErrorModel::counts);
    RC_ASSERT(static_cast<bool>(near(patterns.signal(), sums.signal, 2e-7, 100)));
    RC_ASSERT(static_cast<bool>(near(patterns.variance(), sums.variance, 2e-7, 100)));
  };
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

TEST(Plan, DefaultRangeKeepsEveryPixelWholeInEveryUnit) {
  Geometry geometry = tilted_geometry({21, 35});
  for (int number = 0; number < unit_count; ++number) {
    const auto unit = static_cast<Unit>(number);
    // Full splitting starts at the nearest corner, so there the beam must be off the detector.
    for (const Split split : {Split::none, Split::bbox, Split::full}) {
      geometry.poni1 = split == Split::full ? -0.01 : 0.008;
      const Patterns patterns =
          integrate_ones(geometry, {.bins = 30, .unit = unit, .split = split});
      EXPECT_NEAR(total(patterns.count()), 21 * 35, 1e-4)
          << to_string(unit) << static_cast<int>(split);
    }
  }
}

TEST(Plan, LeavesOutPixelsThatReachAnInfinitePosition) {
  // The beam is on the centre of pixel (16, 32) or on its first corner, but for rounding.
  Geometry geometry{{.pixel1 = 172e-6, .pixel2 = 172e-6, .shape = {40, 40}}, 0.1};
  geometry.wavelength = 1e-10;
  const auto left_out = [&](double offset, Unit unit, Split split) {
    geometry.poni1 = (16 + offset) * 172e-6 * (1 + 4e-16);
    geometry.poni2 = (32 + offset) * 172e-6;
    const Patterns patterns = integrate_ones(geometry, {.unit = unit, .split = split});
    // At half a pixel from the beam, d is 1163 angstrom and ln(q nm) is -2.9.
    EXPECT_LT(std::abs(unit == Unit::d_angstrom ? patterns.edges().back()
                                                : patterns.edges().front() * 300),
              1200);
    return 1600 - total(patterns.count());
  };
  for (const Unit unit : {Unit::d_angstrom, Unit::log_q_nm}) {
    EXPECT_NEAR(left_out(0.5, unit, Split::none), 1, 1e-4);
    EXPECT_NEAR(left_out(0, unit, Split::none), 0, 1e-4);
    for (const Split split : {Split::bbox, Split::full}) {
      EXPECT_NEAR(left_out(0.5, unit, split), 1, 1e-4);
      EXPECT_NEAR(left_out(0, unit, split), 4, 1e-4);
    }
  }
}

TEST(Plan, SectorsAddUpToTheWholeCircleWhereverTheBeamIs) {
  Geometry geometry = square_geometry(8);
  for (const auto& [row, column] : {std::pair{4.0, 4.0}, {3.5, 4.5}, {3.3, 4.0}, {4.3, 4.9}}) {
    geometry.poni1 = row * 1e-3;
    geometry.poni2 = column * 1e-3;
    for (const Split split : {Split::none, Split::bbox, Split::full}) {
      PlanOptions options{.bins = 9, .unit = Unit::r_mm, .split = split, .range = Range{0, 9.01}};
      const Patterns whole = integrate_ones(geometry, options);
      EXPECT_NEAR(total(whole.count()), 64, 1e-5);
      std::vector<double> sum(9);
      for (const Range sector : {Range{-135, -10}, {-10, 45}, {45, 170}, {170, -135}}) {
        options.sector = sector;
        const Patterns part = integrate_ones(geometry, options);
        for (std::size_t bin = 0; bin < 9; ++bin) sum[bin] += part.count()[bin];
      }
      EXPECT_TRUE(near(whole.count(), sum, 1e-6, 1e-3)) << row << ' ' << static_cast<int>(split);
    }
  }
}

TEST(Plan, AzimuthBinsWrapAcrossTheCut) {
  for (const Split split : {Split::none, Split::bbox, Split::full}) {
    PlanOptions options{.bins = 4, .unit = Unit::chi_deg, .split = split};
    const Patterns circle = integrate_ones(square_geometry(4), options);
    EXPECT_TRUE(near(circle.centres(), {-135, -45, 45, 135}));
    EXPECT_TRUE(near(circle.count(), {4, 4, 4, 4}));
    options.range = Range{90, 270};
    EXPECT_NEAR(total(integrate_ones(square_geometry(4), options).count()), 8, 1e-6);
    options.sector = Range{180, 360};
    EXPECT_NEAR(total(integrate_ones(square_geometry(4), options).count()), 4, 1e-6);
  }
  const PlanOptions too_wide{.unit = Unit::chi_deg, .range = Range{0, 400}};
  EXPECT_TRUE(throws<ArgumentError>([&] { Plan(square_geometry(4), too_wide); }, {"full turn"}));
}

TEST(Plan, FullSplittingGivesRingsTheirArea) {
  const Patterns annuli =
      integrate_ones(square_geometry(100),
                     {.bins = 4, .unit = Unit::r_mm, .split = Split::full, .range = Range{10, 50}});
  constexpr double pi = std::numbers::pi;
  EXPECT_TRUE(near(annuli.count(), {300 * pi, 500 * pi, 700 * pi, 900 * pi}, 2e-4));
}

TEST(Plan, LogarithmicBinsGrowByOneFactor) {
  PlanOptions options{.bins = 3, .unit = Unit::r_mm, .range = Range{1, 8}, .logarithmic = true};
  const Plan plan(square_geometry(16), options);
  EXPECT_TRUE(near(plan.edges(), {1, 2, 4, 8}, 1e-15));
  EXPECT_TRUE(near(plan.centres(), {std::sqrt(2), std::sqrt(8), std::sqrt(32)}, 1e-15));
  options.range.reset();
  options.split = Split::none;
  EXPECT_NEAR(Plan(square_geometry(16), options).edges().front(), std::hypot(0.5, 1.5), 1e-12);
}

TEST(Plan, ComesFromPositionsWithoutAGeometry) {
  const PixelPositions positions{{1, 4}, {0.5, 1, 2, std::nan("")}, {0, 0.5, 2, 1}};
  const std::vector<std::int32_t> frame{1, 10, 100, 1000};
  Integrator integrator(Plan(positions, {.bins = 2, .range = Range{0, 2}}));
  EXPECT_TRUE(near(integrator.integrate({frame, {1, 4}}).signal(), {1 + 5 + 25, 5 + 25}));
  integrator.set_range({});
  EXPECT_TRUE(near(integrator.integrate({frame, {1, 4}}).signal(), {1 + 10 + 50, 50}));
  integrator.set_plan_options({.bins = 2, .split = Split::none, .range = Range{0, 2}});
  EXPECT_TRUE(near(integrator.integrate({frame, {1, 4}}).signal(), {1, 110}));

  EXPECT_TRUE(
      throws<ArgumentError>([&] { integrator.set_solid_angle(true); }, {"needs a geometry"}));
  EXPECT_TRUE(throws<ArgumentError>(
      [&] {
        integrator.integrate({frame, {2, 2}});
      },
      {"2 x 2", "1 x 4"}));
  EXPECT_TRUE(throws<ArgumentError>(
      [] {
        Plan(PixelPositions{{2, 2}, {1, 2, 3}});
      },
      {"3 centres", "2 x 2"}));
  EXPECT_TRUE(throws<ArgumentError>([] { Plan(PixelPositions{{1, 1}, {1}, {-1}}); }, {"negative"}));
  EXPECT_TRUE(
      throws<ArgumentError>([&] { Plan(positions, {.split = Split::full}); }, {"geometry"}));
}

TEST(Plan, RefusesOptionsThatMakeNoSense) {
  const auto refused = [](PlanOptions options, std::string_view words) {
    options.unit = Unit::r_mm;
    return throws<ArgumentError>([&] { Plan(square_geometry(4), options); }, {words});
  };
  EXPECT_TRUE(refused({.bins = 0}, "number of bins"));
  EXPECT_TRUE(refused({.range = Range{2, 2}}, "empty"));
  EXPECT_TRUE(refused({.range = Range{3, 1}}, "empty"));
  EXPECT_TRUE(refused({.range = Range{0, std::nan("")}}, "finite"));
  EXPECT_TRUE(refused({.range = Range{1, 1 + 1e-15}}, "too narrow"));
  EXPECT_TRUE(refused({.sector = Range{20, 20}}, "sector"));
  EXPECT_TRUE(refused({.range = Range{0, 1}, .logarithmic = true}, "above 0"));
  EXPECT_TRUE(refused({.edges = {1}}, "2 edges"));
  EXPECT_TRUE(refused({.edges = {1, 3, 2}}, "edge 3 is 2 after 3"));
  EXPECT_TRUE(refused({.range = Range{0, 1}, .edges = {1, 2}}, "one or the other"));
  EXPECT_TRUE(
      throws<ArgumentError>([] { Plan(square_geometry(4), {}); }, {"wavelength", "q_nm^-1"}));
  const std::vector<std::uint8_t> all(16, 1);
  EXPECT_TRUE(throws<ArgumentError>(
      [&] {
        Plan(square_geometry(4), {.unit = Unit::r_mm}, {all, {4, 4}});
      },
      {"every pixel is masked"}));
}

}  // namespace
}  // namespace ringlet::xray::testing
