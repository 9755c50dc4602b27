#include <dlfcn.h>

#include "compute/device_choice.hpp"
#include "compute/process.hpp"
#include "compute/self_test.hpp"
#include "ringlet/compute/profiler.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace ringlet::compute {
namespace {

using testing::throws;

std::vector<Device> workstation() {
  constexpr DeviceType gpu = DeviceType::gpu;
  return {
      {.index = 0, .name = "processor", .compute_units = 256, .clock_mhz = 4000},
      {.index = 1, .type = gpu, .compute_units = 512, .clock_mhz = 1500, .unified_memory = true},
      {.index = 2, .type = gpu, .compute_units = 20, .clock_mhz = 1500},
      {.index = 3, .type = gpu, .compute_units = 132, .clock_mhz = 1500}};
}

TEST(DeviceChoice, PrefersTheLargestCardWithItsOwnMemory) {
  EXPECT_EQ(select_among(workstation(), "gpu").index, 3);
  EXPECT_EQ(select_among(workstation(), "auto").index, 3);
  EXPECT_EQ(select_among(workstation(), "cpu").index, 0);
  EXPECT_EQ(select_among(workstation(), "opencl:1").index, 1);
}

TEST(DeviceChoice, RanksTakeTheCardsOfOneModelInTurn) {
  std::vector<Device> node = workstation();
  node[3].name = "card";
  node.push_back(node[3]);
  node.back().index = node.size() - 1;
  for (const std::size_t rank : {0, 1, 2, 3}) {
    EXPECT_EQ(device_of_rank(node, node[3], rank).index, rank % 2 == 0 ? 3 : node.back().index);
    EXPECT_EQ(device_of_rank(node, node[0], rank).index, 0);
  }
}

TEST(DeviceChoice, AnAbsentDeviceIsAnErrorThatListsTheOthers) {
  const std::vector<Device> server{workstation()[0]};
  EXPECT_EQ(select_among(server, "auto").name, "processor");
  for (const char* choice : {"gpu", "accelerator", "opencl:1"}) {
    EXPECT_TRUE(throws<DeviceError>([&] { select_among(server, choice); },
                                    {choice, "opencl:0 (cpu, processor)"}));
  }
}

TEST(DeviceChoice, RefusesWhatNamesNoDevice) {
  for (const char* choice : {"", "cuda", "opencl:", "opencl:-1", "opencl:0x"}) {
    EXPECT_TRUE(throws<ArgumentError>([&] { select_among(workstation(), choice); }, {"opencl:N"}));
  }
  EXPECT_TRUE(throws<ArgumentError>([] { Context{Device{}}; }, {"list_devices"}));
}

// The loader reads its variables once, so this takes a new process.
TEST(NoDriver, SaysWhereItLookedAndWhatToInstall) {
  if (!testing::is_child()) {
    const testing::ScratchFolder empty;
    const testing::ScopedVariable vendors("OCL_ICD_VENDORS", empty.path());
    const testing::ScopedVariable files("OCL_ICD_FILENAMES", std::nullopt);
    EXPECT_TRUE(testing::succeeds(testing::start_child(empty.path())));
    return;
  }
  EXPECT_TRUE(list_devices().empty());
  EXPECT_TRUE(throws<DeviceError>([] { select_device("gpu"); },
                                  {"/etc/OpenCL/vendors", "OCL_ICD_VENDORS", "pocl-opencl-icd",
                                   std::getenv("RINGLET_TEST_CHILD")}));
  Profiler profiler;
  { const Profiler::Scope scope(&profiler, "host"); }
  EXPECT_EQ(profiler.rows().size(), 1);
}

using Devices = testing::DeviceTest;
ON_EVERY_DEVICE(Devices);

TEST_P(Devices, MeetTheMinimaOfTheStandard) {
  EXPECT_FALSE(device.name.empty() || device.platform.empty() || device.driver_version.empty());
  EXPECT_GE(device.max_allocation, 1 << 20);
  EXPECT_GE(device.global_memory, device.max_allocation);
  EXPECT_GE(device.local_memory, 1024);
  EXPECT_GE(device.max_work_group, device.max_work_items[0]);
  EXPECT_GE(device.compute_units, 1);
  EXPECT_TRUE(device.has_extension("cl_khr_byte_addressable_store"));
  EXPECT_FALSE(device.has_extension("cl_khr"));
}

TEST_P(Devices, AreFoundByNumberAndType) {
  EXPECT_EQ(select_device(device.index).handle, device.handle);
  EXPECT_EQ(select_device(device.type).type, device.type);
}

/// The library that holds the functions of a device's driver.
std::string driver_file(const Device& device) {
  const auto* functions = *reinterpret_cast<void* const* const*>(device.handle);
  Dl_info library{};
  return dladdr(functions[1], &library) != 0 ? library.dli_fname : "";
}

TEST(Drivers, AreFoundThroughTheirFileNamesAlone) {
  if (!testing::is_child()) {
    const std::vector<Device> devices = list_devices();
    ASSERT_FALSE(devices.empty());
    std::string names = "absent.so:libm.so.6";
    for (const Device& device : devices)
      names += ":" + driver_file(device) + ":" + driver_file(device);
    const testing::ScopedVariable files("OCL_ICD_FILENAMES", names);
    const std::string expected = std::to_string(devices.size()) + names;
    EXPECT_TRUE(testing::succeeds(testing::start_child(expected)));
    const testing::ScratchFolder empty;
    const testing::ScopedVariable vendors("OCL_ICD_VENDORS", empty.path());
    EXPECT_TRUE(testing::succeeds(testing::start_child(expected)));
    return;
  }
  const std::vector<Device> devices = list_devices();
  EXPECT_EQ(std::to_string(devices.size()) + std::getenv("OCL_ICD_FILENAMES"),
            std::getenv("RINGLET_TEST_CHILD"));
  for (const Device& device : devices) {
    for (const SelfTestResult& result : self_test(device)) EXPECT_EQ(result.failure, "");
  }
}

TEST_P(Devices, PassTheSelfTest) {
  const auto results = self_test(device);
  ASSERT_EQ(results.size(), 2);
  for (const SelfTestResult& result : results) EXPECT_EQ(result.failure, "") << result.name;
}

TEST_P(Devices, FailTheSelfTestWhenTheyCannotRunItsKernel) {
  device.local_memory = 0;
  const auto results = self_test(device);
  EXPECT_EQ(results.at(0).failure, "");
  EXPECT_NE(results.at(1).failure.find("local memory"), std::string::npos);
}

}  // namespace
}  // namespace ringlet::compute
