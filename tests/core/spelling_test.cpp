#include "core/spelling.hpp"

#include <gtest/gtest.h>

#include <array>

namespace ringlet {
namespace {

TEST(Spelling, FindsTheNameThatWasMeant) {
  constexpr std::array<std::string_view, 5> known{"mass", "rot2", "dark_current", "x", "parallax"};
  EXPECT_EQ(near_miss("masss", known), "mass");
  EXPECT_EQ(near_miss("msas", known), "mass");
  EXPECT_EQ(near_miss("Rot_2", known), "rot2");
  EXPECT_EQ(near_miss("Dark curent", known), "dark_current");
  EXPECT_EQ(near_miss("Paralax", known), "parallax");
  for (const char* other : {"y", "rot4", "time", "ring_current", ""}) {
    EXPECT_FALSE(near_miss(other, known)) << other;
  }
}

}  // namespace
}  // namespace ringlet
