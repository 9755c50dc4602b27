#include "compute/vendor.hpp"

#include <gtest/gtest.h>

namespace ringlet::compute::detail {
namespace {

TEST(CompilersLog, FollowsLineMarksWhereTheDriverDoesNot) {
  constexpr std::string_view source =
      "#define A\n#line 1\nfirst\n#line 1 \"preamble\"\na\n#line 1 \"body\"\nb\nc\n";
  EXPECT_EQ(with_marked_lines("<kernel>:8:3: w\n<kernel>:5:1: x\n<kernel>:3:2: y", source),
            "body:2:3: w\npreamble:1:1: x\n<kernel>:1:2: y");
  EXPECT_EQ(with_marked_lines("<kernel>:1:9: z <kernel>: z", source),
            "<kernel>:1:9: z <kernel>: z");
}

}  // namespace
}  // namespace ringlet::compute::detail
