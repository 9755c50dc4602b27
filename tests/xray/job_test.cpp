#include "xray/job/job.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "io/plot.hpp"
#include "ringlet/core/error.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "xray/job/scan_plot.hpp"
#include "xray/plan/unit_traits.hpp"
#include "xray/scan/nexus_writer.hpp"
#include "xray/simulate/scan.hpp"

namespace ringlet::xray {
namespace {

using ringlet::testing::throws;

std::vector<std::size_t> numbers(std::string_view slice, std::size_t total) {
  const FrameSelection selection = select_frames(parse_frame_slice(slice), total);
  std::vector<std::size_t> result;
  result.reserve(selection.count);
  for (std::size_t i = 0; i < selection.count; ++i) result.push_back(selection[i]);
  return result;
}

TEST(FrameSlice, FollowsPython) {
  using List = std::vector<std::size_t>;
  EXPECT_EQ(numbers("::", 3), (List{0, 1, 2}));
  EXPECT_EQ(numbers("1:6:2", 9), (List{1, 3, 5}));
  EXPECT_EQ(numbers("-2:", 5), (List{3, 4}));
  EXPECT_EQ(numbers("9:-9:-2", 5), (List{4, 2, 0}));
  EXPECT_EQ(numbers("-1", 5), (List{4}));
  EXPECT_EQ(numbers("-2", 5), (List{3}));
  EXPECT_EQ(numbers("::-9223372036854775808", 5), (List{4}));
  for (const char* text : {"", "1:2:3:4", "1.5:", "1-3", "1,3"}) {
    EXPECT_TRUE(throws<ArgumentError>([&] { numbers(text, 5); }, {"not a valid slice"})) << text;
  }
  for (const char* text : {"5", "-6", "2:2", "3:1", "1:3:-1"}) {
    EXPECT_TRUE(throws<ArgumentError>([&] { numbers(text, 5); }, {"selects no frame"})) << text;
  }
}

TEST(Waterfall, CentresRowsOnTheirFrameNumbers) {
  const Detector detector{.pixel1 = 1e-3, .pixel2 = 1e-3, .shape = {4, 4}};
  const PlanOptions options{.bins = 1, .unit = Unit::r_mm};
  const Plan plan(Geometry{.detector = detector, .distance = 0.1}, options);
  const std::vector<float> values{1, 2};
  ScanPlot plot("", plan, options, {.first = 10, .step = 4, .count = 2});
  for (std::size_t row = 0; row < 2; ++row) plot.add(row, std::vector<double>{values[row]}, {});

  const ringlet::testing::ScratchFolder folder;
  io::OutputFile actual(folder / "actual.png", false);
  io::OutputFile expected(folder / "expected.png", false);
  plot.draw(actual);
  io::write_plot(expected, io::ImagePlot{.x = {std::string(traits(options.unit).label)},
                                         .y = {.label = "Frame", .whole_numbers = true},
                                         .colour = {"Intensity"},
                                         .x_edges = plan.edges(),
                                         .y_begin = 8,
                                         .y_end = 16,
                                         .values = values});
  actual.commit();
  expected.commit();
  EXPECT_TRUE(ringlet::testing::read_file(actual.path()) ==
              ringlet::testing::read_file(expected.path()));
}

class Job : public ::testing::Test {
 protected:
  Job() {
    const Detector detector{.pixel1 = 1e-3, .pixel2 = 1e-3, .shape = {37, 41}};
    const std::string master = folder / "scan_master.h5";
    simulate_scan({.master_path = master,
                   .experiment = calibrant_experiment(detector, find_calibrant("Si")),
                   .frames = frames});
    options = {.inputs = {master}, .plan = {.bins = 10}, .device = "cpu"};
  }

  static constexpr std::size_t frames = 700;
  ringlet::testing::ScratchFolder folder;
  JobOptions options;
};

TEST_F(Job, NeedsSomewhereToWrite) {
  EXPECT_TRUE(throws<ArgumentError>([&] { integrate_files(options); }, {"nowhere"}));
}

TEST_F(Job, ReportsProgressFromNoneToAll) {
  std::vector<std::size_t> steps;
  options.print = [](std::string_view) {};
  options.progress = [&](std::size_t done, std::size_t total) {
    EXPECT_EQ(total, frames);
    steps.push_back(done);
  };
  const JobReport report = integrate_files(options);
  ASSERT_GT(steps.size(), 2U);
  EXPECT_EQ(steps.front(), 0U);
  EXPECT_EQ(steps.back(), frames);
  EXPECT_TRUE(std::ranges::is_sorted(steps));
  EXPECT_EQ(report.pipeline.frames, frames);
  EXPECT_FALSE(report.pipeline.stopped);
}

TEST_F(Job, StopsInsideASumAndResumesAtItsStart) {
  options.sum = 11;
  options.frames.step = -1;
  options.output = folder / "unbroken.nxs";
  integrate_files(options);
  const NexusReader unbroken(options.output);

  std::atomic<bool> stop = false;
  options.output = folder / "resumed.nxs";
  options.resume = true;
  options.stop = &stop;
  options.progress = [&](std::size_t done, std::size_t) { stop = done > 200; };
  const JobReport first = integrate_files(options);
  ASSERT_TRUE(first.pipeline.stopped);
  ASSERT_NE(first.pipeline.frames % options.sum, 0U);
  EXPECT_EQ(first.kept_frames, first.pipeline.frames / options.sum * options.sum);
  EXPECT_FALSE(std::filesystem::exists(options.output));

  options.stop = nullptr;
  const JobReport second = integrate_files(options);
  EXPECT_EQ(second.earlier_frames, first.kept_frames);
  EXPECT_EQ(second.pipeline.frames, frames - first.kept_frames);
  const NexusReader resumed(options.output);
  ASSERT_EQ(resumed.rows(), 64U);
  for (std::size_t row = 0; row < resumed.rows(); ++row) {
    EXPECT_EQ(resumed.intensity(row), unbroken.intensity(row)) << row;
  }
}

TEST_F(Job, AnExceptionFromProgressLeavesNoText) {
  const std::string target = folder / "text";
  std::filesystem::create_directory(target);
  options.output = target + "/x.xy";
  options.progress = [](std::size_t done, std::size_t) {
    if (done > 0) throw Error("enough");
  };
  EXPECT_TRUE(throws<Error>([&] { integrate_files(options); }, {"enough"}));
  EXPECT_TRUE(std::filesystem::is_empty(target));
}

}  // namespace
}  // namespace ringlet::xray
