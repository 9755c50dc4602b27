#include "ringlet/compute/profiler.hpp"

#include <algorithm>
#include <sstream>
#include <thread>

#include "ringlet/compute/program.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace ringlet::compute {
namespace {

using testing::throws;

ProfileRow row_named(Profiler& profiler, std::string_view name) {
  for (const ProfileRow& row : profiler.rows()) {
    if (row.name == name) return row;
  }
  return {};
}

std::ptrdiff_t count_lines(const std::string& text) {
  return std::count(text.begin(), text.end(), '\n');
}

TEST(Profiler, AddsUpScopesFromManyThreads) {
  Profiler profiler;
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 1000; ++i) {
        const Profiler::Scope scope(&profiler, "read", 15);
        const Profiler::Scope off(nullptr, "ignored");
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  ASSERT_EQ(profiler.rows().size(), 1);
  EXPECT_EQ(row_named(profiler, "read").calls, 4000);
  EXPECT_EQ(row_named(profiler, "read").bytes, 60000);
}

TEST(Profiler, TableGivesCallsTimesAndRate) {
  Profiler profiler;
  for (int i = 0; i < 2; ++i) {
    const Profiler::Scope scope(&profiler, "nap", 1'000'000'000);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  const double seconds = row_named(profiler, "nap").seconds;
  EXPECT_GE(seconds, 0.004);

  const std::string table = profiler.table();
  std::istringstream line(table.substr(table.find("nap") + 3));
  std::array<double, 4> columns{};
  for (double& column : columns) line >> column;
  EXPECT_EQ(columns[0], 2);
  EXPECT_NEAR(columns[1], seconds * 1e3, 0.001);
  EXPECT_NEAR(columns[2], seconds * 1e6 / 2, 0.1);
  EXPECT_NEAR(columns[3], 2 / seconds, 0.01);
}

TEST(Profiler, LogHasOneLinePerEventWhateverItsName) {
  const testing::ScratchFolder folder;
  {
    Profiler profiler(folder / "log");
    const Profiler::Scope outer(&profiler, "two\nlines");
    const Profiler::Scope inner(&profiler, "decode", 42);
  }
  const std::string log = testing::read_file(folder / "log");
  EXPECT_EQ(count_lines(log), 3);
  EXPECT_NE(log.find("\tscope\t42\tdecode\n"), std::string::npos);
}

TEST(Profiler, ReportsALogThatCannotBeWritten) {
  const testing::ScratchFolder folder;
  EXPECT_TRUE(throws<FileError>([&] { Profiler(folder / "absent/log"); }, {"absent/log"}));
  const std::string notes = folder.write("notes", "precious");
  EXPECT_TRUE(throws<FileError>([&] { Profiler{notes}; }, {"notes", "not a profile"}));
  Profiler(notes, true).flush();
  EXPECT_NO_THROW(Profiler{notes});
  EXPECT_TRUE(throws<FileError>([] { Profiler("/dev/full").flush(); }, {"full"}));
}

using Profiling = testing::DeviceTest;
ON_EVERY_DEVICE(Profiling);

TEST_P(Profiling, CountsKernelsAndTransfersOfItsQueuesOnly) {
  Profiler profiler;
  {
    const Queue profiled(context, {.profiler = &profiler});
    const auto values = profiled.upload(std::vector<int>(1000));
    const Kernel bump = Program(context, R"(
      __kernel void bump(__global int* x) { x[get_global_id(0)] += 1; })")
                            .kernel("bump");
    for (int i = 0; i < 3; ++i) bump(profiled, {.global = 1000}, values);
    profiled.finish();
    profiled.sibling().download(values);
    queue.download(values);
  }
  EXPECT_EQ(profiler.rows().size(), 3);
  EXPECT_EQ(row_named(profiler, "bump").kind, ProfileRow::Kind::kernel);
  EXPECT_EQ(row_named(profiler, "bump").calls, 3);
  EXPECT_GT(row_named(profiler, "bump").seconds, 0);
  EXPECT_EQ(row_named(profiler, "write").bytes, 4000);
  EXPECT_EQ(row_named(profiler, "read").bytes, 4000);
}

TEST_P(Profiling, LetsGoOfCommandsDuringALongRun) {
  Profiler profiler(cache / "log");
  const Queue profiled(context, {.profiler = &profiler});
  const Buffer<int> buffer(context, 4);
  for (int i = 0; i < 6000; ++i) profiled.fill_async(buffer, i);
  EXPECT_GT(count_lines(testing::read_file(cache / "log")), 1000);
  EXPECT_EQ(row_named(profiler, "fill").calls, 6000);
  EXPECT_EQ(count_lines(testing::read_file(cache / "log")), 6001);
}

}  // namespace
}  // namespace ringlet::compute
