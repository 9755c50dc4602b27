// Frames that each have a pose of their own.

#include <cmath>
#include <random>

#include "ringlet/xray/combine.hpp"
#include "support/errors.hpp"
#include "xray/engines.hpp"
#include "xray/reference.hpp"

namespace ringlet::xray::testing {
namespace {

constexpr Shape moving_shape{37, 71};

// Every value changes, and the beam wanders off the detector.
std::vector<Pose> wandering(std::size_t count) {
  std::vector<Pose> poses;
  for (std::size_t k = 0; k < count; ++k) {
    const double t = static_cast<double>(k) / static_cast<double>(count);
    const Pose start = pose_of(tilted_geometry(moving_shape));
    poses.push_back({start.distance + 0.05 * t, start.poni1 + 0.01 * t, start.poni2 - 0.02 * t,
                     start.rot1 + 0.2 * t, start.rot2 - 0.5 * t, start.rot3 + 3 * t,
                     0.9e-10 + 0.3e-10 * t});
  }
  return poses;
}

std::vector<double> uniform_values(std::size_t count, double low, double high) {
  std::mt19937 random(static_cast<unsigned>(count + static_cast<std::size_t>(high)));
  std::vector<double> values(count);
  for (double& value : values) value = std::uniform_real_distribution(low, high)(random);
  return values;
}

std::vector<std::uint16_t> noisy_counts(std::size_t frames) {
  std::vector<std::uint16_t> counts;
  for (const double value : uniform_values(frames * moving_shape.size(), 0, 101)) {
    counts.push_back(value < 100 ? static_cast<std::uint16_t>(value) : 65535);
  }
  return counts;
}

::testing::AssertionResult same_sums(const Patterns& actual, std::size_t frame,
                                     const Patterns& expected, double tolerance) {
  for (const auto sum : {&Patterns::signal, &Patterns::variance, &Patterns::normalization,
                         &Patterns::normalization_squared, &Patterns::count}) {
    const std::span<const double> right = (expected.*sum)(0);
    auto result = near((actual.*sum)(frame), {right.begin(), right.end()}, tolerance, 0.1);
    if (!result) return result << " in frame " << frame;
  }
  if (actual.overloads(frame) == expected.overloads()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "the overloads of frame " << frame << " differ";
}

class Moving : public OnEachEngine {
 protected:
  IntegratorOptions planned(Planning planning, ErrorModel errors = ErrorModel::poisson,
                            Precision precision = Precision::float32) const {
    IntegratorOptions made = options(errors, precision);
    made.planning = planning;
    return made;
  }

  void expect_reference(const PlanOptions& plan, ErrorModel errors) const {
    const std::size_t size = moving_shape.size();
    const std::vector<Pose> poses = wandering(4);
    const std::vector<std::uint16_t> counts = noisy_counts(poses.size());
    const std::vector<double> flat = uniform_values(size, 0.5, 1.5);
    const std::vector<double> dark = uniform_values(size, 0, 20);
    const std::vector<double> variances = uniform_values(counts.size(), 1, 9);
    const Polarization polarization{0.9, 0.3};
    Integrator integrator(tilted_geometry(moving_shape), plan, planned(Planning::never, errors));
    integrator.set_flat({flat, moving_shape});
    integrator.set_dark({dark, moving_shape});
    integrator.set_polarization(polarization);
    BatchOptions batch{.poses = poses};
    if (errors == ErrorModel::variance) batch.variance = {variances, moving_shape};
    const Patterns patterns = integrator.integrate({counts, moving_shape}, batch);

    const std::vector<double> edges(patterns.edges().begin(), patterns.edges().end());
    for (std::size_t frame = 0; frame < poses.size(); ++frame) {
      SCOPED_TRACE(frame);
      const Geometry geometry = with_pose(tilted_geometry(moving_shape), poses[frame]);
      reference::Pixels pixels{.dark = dark};
      for (std::size_t pixel = 0; pixel < size; ++pixel) {
        const double count = counts[frame * size + pixel];
        pixels.raw.push_back(count == 65535 ? nan : count);
        pixels.variance.push_back(variances[frame * size + pixel]);
        pixels.normalization.push_back(flat[pixel] * reference::solid_angle(geometry, pixel) *
                                       reference::polarization(geometry, polarization, pixel));
      }
      const reference::Sums sums = reference::sum(reference::weights(geometry, plan, edges),
                                                  edges.size() - 1, pixels, errors);
      ASSERT_GT(total(sums.count), 100);
      EXPECT_TRUE(near(patterns.signal(frame), sums.signal, 1e-6, 50));
      EXPECT_TRUE(near(patterns.variance(frame), sums.variance, 1e-6, 50));
      EXPECT_TRUE(near(patterns.normalization(frame), sums.normalization, 1e-6, 1e-3));
      EXPECT_TRUE(
          near(patterns.normalization_squared(frame), sums.normalization_squared, 1e-6, 1e-3));
      EXPECT_TRUE(near(patterns.count(frame), sums.count, 1e-6, 1e-3));
    }
  }

  // Each frame must give what the native engine makes of it alone, with a plan of its geometry.
  void expect_plans(const Geometry& geometry, const std::vector<Pose>& poses,
                    const PlanOptions& wanted, const IntegratorOptions& settings) const {
    const Shape shape = geometry.detector.shape;
    const std::vector<std::uint16_t> counts = noisy_counts(poses.size());
    const FrameView frames(counts.data(), DType::uint16, shape, poses.size());
    std::vector<std::uint8_t> mask(shape.size());
    mask[5] = 1;
    const PlanOptions plan = shared_bins(geometry, poses, wanted);
    const auto make = [&](const Geometry& own, const IntegratorOptions& how) {
      Integrator integrator(own, plan, how);
      integrator.set_mask({mask, shape});
      integrator.set_sensor_efficiency(own.detector.sensor.thickness > 0);
      return integrator;
    };
    const Patterns patterns = make(geometry, settings).integrate(frames, {.poses = poses});
    for (std::size_t k = 0; k < poses.size(); ++k) {
      const Patterns alone = make(with_pose(geometry, poses[k]),
                                  {settings.errors, Precision::float64, {}, settings.average})
                                 .integrate(frames.slice(k));
      EXPECT_TRUE(same_sums(patterns, k, alone, 2e-6));
    }
  }
};
RUN_ON_EACH_ENGINE(Moving);

TEST_P(Moving, MatchesTheReferenceWithEachErrorModel) {
  for (const ErrorModel errors :
       {ErrorModel::poisson, ErrorModel::floored, ErrorModel::azimuthal, ErrorModel::variance}) {
    expect_reference({.bins = 53, .range = Range{3, 36}}, errors);
  }
}

TEST_P(Moving, TakesAnyEdgesAndBinsFarNarrowerThanAPixel) {
  expect_reference({.edges = {1, 2, 4, 9, 9.5, 30}}, ErrorModel::counts);
  expect_reference({.bins = 2000, .range = Range{3, 36}}, ErrorModel::poisson);
}

TEST_P(Moving, CakesAndSectorsAreThoseOfPlans) {
  Geometry geometry = tilted_geometry(moving_shape);
  geometry.detector.orientation = Orientation::flip_rows;
  geometry.detector.sensor = {"Si", 450e-6};
  const Range across_the_cut{150, -100};
  for (const PlanOptions& plan : {PlanOptions{.bins = 20, .rows = Rows{36}},
                                  {.bins = 20, .sector = across_the_cut, .rows = Rows{7}},
                                  {.bins = 20, .sector = across_the_cut},
                                  {.bins = 20, .sector = Range{-179.9, 179.9}},
                                  {.bins = 20, .rows = Rows{0, Unit::chi_rad, Range{1, 2}}}}) {
    expect_plans(geometry, wandering(4), plan, planned(Planning::never));
  }
  expect_plans(geometry, wandering(4),
               {.bins = 20,
                .unit = Unit::two_theta_deg,
                .split = Split::none,
                .rows = Rows{12},
                .cut_at_zero = true},
               planned(Planning::never));
}

TEST_P(Moving, TheBeamMayLieOnACornerAnEdgeOrACentre) {
  std::vector<Pose> poses;
  for (const auto& [row, column] : {std::pair{2.0, 2.0}, {2.0, 1.5}, {1.5, 1.5}, {1.3, 2.6}}) {
    poses.push_back({0.1, row * 1e-3, column * 1e-3, 0, 0, 0, 1e-10});
  }
  expect_plans(square_geometry(4), poses, {.bins = 7, .rows = Rows{8}}, planned(Planning::never));
  expect_plans(square_geometry(4), poses,
               {.bins = 7, .unit = Unit::d_angstrom, .range = Range{20, 300}},
               planned(Planning::never));
}

TEST_P(Moving, WhatNeedsPlansGetsThem) {
  std::vector<Pose> poses = wandering(3);
  poses.insert(poses.begin(), 2, poses.front());
  const Geometry geometry = tilted_geometry(moving_shape);
  expect_plans(geometry, poses, {.bins = 30, .split = Split::full}, planned(Planning::automatic));
  expect_plans(geometry, poses, {.bins = 30}, planned(Planning::always));

  IntegratorOptions clipping = planned(Planning::never);
  clipping.average = SigmaClip();
  const std::vector<std::uint16_t> counts = noisy_counts(poses.size());
  const Integrator refusing(geometry, {.range = Range{3, 36}}, clipping);
  EXPECT_TRUE(ringlet::testing::throws<ArgumentError>(
      [&] {
        refusing.integrate({counts, moving_shape}, {.poses = poses});
      },
      {"a robust average needs a plan for each pose"}));
}

TEST_P(Moving, AFrameHasTheSameBitsInAnyBatch) {
  const std::vector<Pose> poses = wandering(35);
  const std::vector<std::uint16_t> counts = noisy_counts(poses.size());
  const FrameView frames(counts, moving_shape);
  const IntegratorOptions settings = planned(Planning::never);
  const Integrator integrator(tilted_geometry(moving_shape), {.bins = 53, .range = Range{3, 36}},
                              settings);
  const Patterns whole = integrator.integrate(frames, {.poses = poses});
  for (std::size_t k = 0; k < poses.size(); ++k) {
    ASSERT_TRUE(
        identical(whole, k, integrator.integrate(frames.slice(k), {.poses = {poses[k]}}), 0));
  }
  if (!settings.queue) return;
  const Patterns resident =
      integrator.integrate(settings.queue->upload(counts), moving_shape, {.poses = poses});
  for (std::size_t k = 0; k < poses.size(); ++k) ASSERT_TRUE(identical(whole, k, resident, k));
}

TEST_P(Moving, NoValueIsTooLargeOrTooSmallForTheSums) {
  const Geometry geometry = square_geometry(4);
  Integrator integrator(geometry, {.unit = Unit::r_mm, .split = Split::none, .edges = {0, 1, 2, 3}},
                        planned(Planning::never, ErrorModel::none, Precision::float64));
  integrator.set_solid_angle(false);
  const std::vector<Pose> poses(2, pose_of(geometry));
  // The corners, the sides and the middle have a bin each.
  const auto frame = [](double c, double s, double m) {
    return std::vector{c, s, s, c, s, m, m, s, s, m, m, s, c, s, s, c};
  };
  std::vector<double> values = frame(3e38, -1e-30, 0x1p33 - 0x1p-10);
  for (const double value : frame(4294967295.0, 0x1p-15, 0x1p33)) values.push_back(value);
  const Patterns patterns = integrator.integrate({values, four}, {.poses = poses});
  EXPECT_TRUE(near(patterns.signal(0), {0x1p35 - 0x1p-8, -8e-30, 12e38}, 1e-14));
  EXPECT_TRUE(near(patterns.signal(1), {0x1p35, 0x1p-12, 4 * 4294967295.0}, 0));
  EXPECT_TRUE(near(patterns.count(0), {4, 8, 4}, 0));
}

TEST_P(Moving, AllPixelsAtTheirHighestMayShareABin) {
  const Geometry geometry = square_geometry(100);
  Integrator integrator(geometry, {.unit = Unit::r_mm, .split = Split::none, .edges = {0, 100}},
                        planned(Planning::never, ErrorModel::none, Precision::float64));
  integrator.set_solid_angle(false);
  // The first fills one limb with ones, and the second the highest.
  for (const double value : {0x1p14 - 0x1p-6, 0x1p33 - 0x1p9}) {
    const std::vector<double> values(10000, value);
    EXPECT_EQ(
        integrator.integrate({values, {100, 100}}, {.poses = {pose_of(geometry)}}).signal()[0],
        1e4 * value);
  }
}

TEST_P(Moving, TwoThousandDistancesEachGiveTheirOwnAngle) {
  const Geometry geometry = square_geometry(4);
  std::vector<Pose> poses(2000, pose_of(geometry));
  std::vector<std::uint16_t> counts(poses.size() * 16);
  for (std::size_t k = 0; k < poses.size(); ++k) {
    poses[k].distance = 0.01 + 1e-5 * static_cast<double>(k);
    counts[k * 16] = 1;
  }
  const PlanOptions plan = shared_bins(
      geometry, poses, {.bins = 100, .unit = Unit::two_theta_deg, .split = Split::none});
  const Patterns patterns = Integrator(geometry, plan, planned(Planning::never))
                                .integrate({counts, four}, {.poses = poses});
  for (std::size_t k = 0; k < poses.size(); ++k) {
    const double angle = std::atan(1.5e-3 * std::sqrt(2) / poses[k].distance) * 180 / M_PI;
    const auto bin =
        std::ranges::upper_bound(patterns.edges(), angle) - patterns.edges().begin() - 1;
    ASSERT_EQ(patterns.signal(k)[static_cast<std::size_t>(bin)], 1) << k;
    ASSERT_EQ(total(patterns.count(k)), 16) << k;
  }
}

TEST(Poses, WrongOnesAreRefusedByFrame) {
  const Geometry geometry = tilted_geometry(moving_shape);
  const std::vector<std::uint16_t> counts = noisy_counts(3);
  const FrameView frames(counts, moving_shape);
  std::vector<Pose> poses = wandering(3);
  EXPECT_TRUE(ringlet::testing::throws<ArgumentError>(
      [&] { Integrator(geometry).integrate(frames, {.poses = poses}); }, {"need fixed bins"}));
  const Integrator integrator(geometry, {.range = Range{3, 36}});
  EXPECT_TRUE(ringlet::testing::throws<ArgumentError>(
      [&] { integrator.integrate(frames, {.poses = wandering(2)}); },
      {"2 poses do not fit 3 frames"}));
  poses[1].wavelength.reset();
  EXPECT_TRUE(ringlet::testing::throws<ArgumentError>(
      [&] { integrator.integrate(frames, {.poses = poses}); }, {"has no wavelength"}));
  poses[2].distance = 0;
  EXPECT_TRUE(ringlet::testing::throws<ArgumentError>(
      [&] { integrator.integrate(frames, {.poses = poses}); },
      {"in the pose of frame 2, the distance is 0"}));
}

TEST(Poses, SettersTakeEffect) {
  const Geometry geometry = square_geometry(32);
  Integrator integrator(geometry, {.unit = Unit::r_mm, .split = Split::none, .edges = {0, 30}});
  integrator.set_solid_angle(false);
  std::vector<double> values(1024, 1);
  values[0] = 1025;
  const auto intensity = [&] {
    return integrator.integrate({values, {32, 32}}, {.poses = {pose_of(geometry)}}).intensity()[0];
  };
  EXPECT_EQ(intensity(), 2);
  const std::vector<double> flat(1024, 4);
  integrator.set_flat({flat, {32, 32}});
  EXPECT_EQ(intensity(), 0.5);
  integrator.set_average(Quantiles());
  EXPECT_EQ(intensity(), 0.25);
}

TEST(Poses, TheDefaultRangeHoldsEveryUnmaskedPixel) {
  const Geometry geometry = tilted_geometry(moving_shape);
  const std::vector<double> draws = uniform_values(moving_shape.size(), 0, 1);
  std::vector<std::uint8_t> mask(draws.size());
  for (std::size_t k = 0; k < mask.size(); ++k)
    mask[k] = k % moving_shape.columns > 30 || draws[k] > 0.9;
  const auto open = static_cast<double>(std::ranges::count(mask, 0));
  for (const std::size_t count : {3, 40}) {
    std::vector<Pose> poses = wandering(count);
    for (Pose& pose : std::span(poses).first(count / 2)) pose.poni2 += 0.06;
    const std::vector<std::uint8_t> ones(count * mask.size(), 1);
    for (const Unit unit : {Unit::q_nm, Unit::r_mm, Unit::d_angstrom, Unit::qx_nm, Unit::qoop_nm}) {
      for (const Split split : {Split::none, Split::bbox}) {
        const FrameView masked(mask, moving_shape);
        Integrator integrator(
            geometry,
            shared_bins(geometry, poses, {.bins = 9, .unit = unit, .split = split}, masked));
        integrator.set_mask(masked);
        const Patterns patterns = integrator.integrate({ones, moving_shape}, {.poses = poses});
        for (std::size_t k = 0; k < count; ++k) {
          ASSERT_NEAR(total(patterns.count(k)), open, 1e-3) << to_string(unit) << " in frame " << k;
        }
      }
    }
  }
}

TEST(Poses, ThatDoNotMoveHaveThePlansBins) {
  const Geometry geometry = tilted_geometry(moving_shape);
  const Plan plan(geometry);
  EXPECT_EQ(shared_bins(geometry, std::vector(3, pose_of(geometry)), {}).range,
            (Range{plan.edges().front(), plan.edges().back()}));
}

}  // namespace
}  // namespace ringlet::xray::testing
