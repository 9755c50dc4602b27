#include "core/limits.hpp"

#include <filesystem>

#include "ringlet/core/error.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace ringlet::limits {
namespace {

TEST(Limits, AFrameNeedsAFileThatCouldHoldIt) {
  const auto is_refused = [](Shape shape, DType dtype, std::size_t stored) {
    return testing::throws<FileError>([&] { require_frame("f", shape, dtype, stored); },
                                      {"f: ", "the limit"});
  };
  EXPECT_FALSE(is_refused({8192, 8192}, DType::uint8, 100));
  EXPECT_TRUE(is_refused({8192, 8193}, DType::uint8, 100));
  EXPECT_TRUE(is_refused({8192, 8192}, DType::float64, 16383));
  EXPECT_FALSE(is_refused({8192, 8192}, DType::float64, 16384));
  EXPECT_FALSE(is_refused({16384, 16384}, DType::float64, SIZE_MAX));
  EXPECT_TRUE(is_refused({16384, 16385}, DType::uint8, SIZE_MAX));
  EXPECT_TRUE(is_refused({1UL << 32U, 1UL << 32U}, DType::uint8, SIZE_MAX));
}

TEST(Limits, OnlyBracketsOutsideStringsNest) {
  const std::string deepest = std::string(16, '[') + R"("[{\"[")" + std::string(16, ']');
  EXPECT_FALSE(is_too_deep(deepest + deepest));
  EXPECT_TRUE(is_too_deep(R"({"a\\": )" + deepest + "}"));
}

TEST(Limits, TheTightestControlGroupCounts) {
  const testing::ScratchFolder root;
  std::filesystem::create_directories(root / "job/step");
  std::filesystem::create_directories(root / "memory/old");
  root.write("job/memory.max", "2000\n");
  root.write("job/step/memory.max", "max\n");
  root.write("memory/old/memory.limit_in_bytes", "3000\n");
  const auto limit = [&](const char* groups) {
    return memory_of_groups(root.write("membership", groups), root.path());
  };
  EXPECT_EQ(limit("0::/job/step\n"), 2000U);
  EXPECT_EQ(limit("5:cpu:/job\n4:memory:/old\n0::/\n"), 3000U);
  EXPECT_EQ(limit("0::/\n"), SIZE_MAX);
}

}  // namespace
}  // namespace ringlet::limits
