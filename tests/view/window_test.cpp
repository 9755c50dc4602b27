#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <thread>

#include "pictures.hpp"
#include "screen.hpp"

namespace ringlet::view {
namespace {

using namespace testing;

// The rows below it hold the frame rate.
constexpr std::size_t status_row = 168;

/// Events and frames pass through the server, so each expectation is given some time.
bool soon(const std::function<bool()>& done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  while (!done()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

Viewer open_window(const std::string& title) {
  start_screen();
  return Viewer({.width = 300, .height = 200, .title = title, .background = black});
}

class Window : public ::testing::Test {
 protected:
  Window() { viewer.camera() = {.span = 20, .azimuth = -90, .elevation = 0, .field_of_view = 90}; }

  Picture next_frame() {
    viewer.poll();
    viewer.draw({Points{point, {}, pure_red, 8}});
    return user.look();
  }

  bool shows_point_at(double x, double y) {
    return soon([&] {
      const Spot found = spot(next_frame(), red, status_row);
      return std::hypot(found.x - x, found.y - y) < 0.4;
    });
  }

  bool reports(bool Controls::*flag, bool value = true) {
    return soon([&] { return viewer.poll().*flag == value; });
  }

  Viewer viewer = open_window("under test");
  User user{"under test"};
  SharedBuffer<cl_float4> point = filled<cl_float4>(viewer.interop(), {{{5, 0, 2, 0}}});
};

TEST_F(Window, ShowsTheFrameAndItsRate) {
  ASSERT_TRUE(shows_point_at(200, 80));
  const Picture shown = next_frame();
  const Picture saved = viewer.pixels();
  EXPECT_TRUE(
      std::equal(saved.rgb.begin(), saved.rgb.begin() + 900 * status_row, shown.rgb.begin()));
  EXPECT_EQ(spot(saved, green).area, 0);
  EXPECT_GT(spot(shown, green).y, status_row);

  // A slower loop shows another number.
  const double before = spot(shown, green).area;
  EXPECT_TRUE(soon([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return spot(next_frame(), green).area != before;
  }));

  user.resize(400, 300);
  EXPECT_TRUE(shows_point_at(275, 120));
  EXPECT_EQ(viewer.pixels().width, 400);
}

TEST_F(Window, OrbitsPansAndZooms) {
  // Half the height is a quarter turn, which brings the point to 15 units before the eye.
  user.drag(User::left, 100, 0);
  EXPECT_TRUE(shows_point_at(150, 100 - 200.0 / 15));
  user.drag(User::left, -100, 130);
  EXPECT_TRUE(shows_point_at(150 + 500.0 / 8, 100));
  EXPECT_EQ(viewer.camera().elevation, 90);
  user.drag(User::left, 0, -100);
  EXPECT_TRUE(shows_point_at(200, 80));
  user.drag(User::right, -20, -10);
  EXPECT_TRUE(shows_point_at(180, 70));
  user.click(User::wheel_up);
  EXPECT_TRUE(shows_point_at(150 + 30 * 1.15, 100 - 30 * 1.15));
  user.click(User::wheel_down);
  EXPECT_TRUE(shows_point_at(180, 70));

  viewer.camera() = {.span = 20, .flat = true};
  user.drag(User::left, 15, 25);
  EXPECT_TRUE(shows_point_at(215, 125));
}

TEST_F(Window, PausesStepsResetsAndCloses) {
  EXPECT_FALSE(viewer.poll().paused);
  user.press("space");
  EXPECT_TRUE(reports(&Controls::paused));
  user.press("space");
  EXPECT_TRUE(reports(&Controls::paused, false));
  user.press("Right");
  EXPECT_TRUE(reports(&Controls::step));
  user.press("r");
  EXPECT_TRUE(reports(&Controls::reset));
  const Controls after = viewer.poll();
  EXPECT_TRUE(after.paused && !after.step && !after.reset && !after.closed);
  viewer.set_paused(false);
  EXPECT_FALSE(viewer.poll().paused);

  for (const std::string way : {"Escape", "q", "button"}) {
    viewer = open_window(way);
    user = User(way);
    EXPECT_FALSE(viewer.poll().closed);
    way == "button" ? user.close() : user.press(way.c_str());
    EXPECT_TRUE(reports(&Controls::closed)) << way;
  }
  // Its buffer is still alive.
  EXPECT_FALSE(User::sees("under test"));
}

}  // namespace
}  // namespace ringlet::view
