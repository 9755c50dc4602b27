// Moves particles with a kernel and draws them, through shared buffers and through mapped copies.
#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "measure.hpp"
#include "ringlet/view/viewer.hpp"

namespace {

using namespace ringlet;

constexpr const char* source = R"(
    // A spiral disc, from the golden angle.
    __kernel void place(__global float4* position) {
      const uint i = get_global_id(0);
      const float radius = sqrt((i + 0.5f) / get_global_size(0));
      const float turn = (i * 2654435769u) * 0x1p-32f;
      const float angle = 2 * M_PI_F * turn + 0.45f * sin(4 * M_PI_F * turn) + 6 * radius;
      position[i] = (float4)(radius * cos(angle), radius * sin(angle), 0.1f * cos(9 * radius), 0);
    }
    __kernel void turn(__global float4* position) {
      const float4 p = position[get_global_id(0)];
      position[get_global_id(0)].xy = 0.99995f * p.xy + 0.01f * (float2)(-p.y, p.x);
    })";

/// Prints one path's times, and returns its last picture.
view::Picture measure(view::Viewer& viewer, const view::Interop& interop, std::size_t count) {
  const compute::Queue& queue = interop.queue();
  const compute::Program program(queue.context(), source);
  const compute::Kernel turn = program.kernel("turn");
  const view::SharedBuffer<cl_float4> positions(interop, count);
  constexpr std::size_t frames = 15;

  view::Scope first({positions});
  program.kernel("place")(queue, {.global = count}, first[positions]);
  const double kernel = bench::median_seconds(frames, [&] {
    turn(queue, {.global = count}, first[positions]);
    queue.finish();
  });
  first.release();

  const auto step = [&] {
    view::Scope scope({positions});
    turn(queue, {.global = count}, scope[positions]);
    scope.release();
  };
  // Reading the picture waits until OpenGL has really taken the positions and drawn them.
  const auto frame = [&](std::size_t drawn) {
    step();
    const float alpha = std::min(1.0F, 2e5F / static_cast<float>(count));
    viewer.draw({view::Points{.positions = positions,
                              .count = drawn,
                              .colour = view::Colour{0.4F, 0.7F, 1, alpha},
                              .size = 1,
                              .additive = true}});
    return viewer.pixels();
  };
  const double hand_over = bench::median_seconds(frames, step);
  const double one_drawn = bench::median_seconds(frames, [&] { frame(1); });
  const double all_drawn = bench::median_seconds(frames, [&] { frame(count); });
  fmt::print("{}\n", interop.description());
  for (const auto& [name, seconds] : {std::pair("the kernel alone", kernel),
                                      {"with the hand-over", hand_over},
                                      {"with one point drawn and read back", one_drawn},
                                      {"with all drawn and read back", all_drawn}}) {
    fmt::print("  {:<36}{:9.3f} ms per frame\n", name, 1e3 * seconds);
  }
  return frame(count);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 1 && argv[1][0] == '-') {
    fmt::print("Usage: bench_sharing [PARTICLES [DEVICE [PICTURE.png]]]\n");
    return std::string_view(argv[1]) == "--help" ? 0 : 2;
  }
  const std::size_t count = argc > 1 ? std::stoull(argv[1]) : 10'000'000;
  view::Viewer viewer({.headless = true, .interop = {.device = argc > 2 ? argv[2] : "auto"}});
  viewer.camera() = {.span = 2.1, .elevation = 40};
  fmt::print("{} particles of 16 bytes, 1280 x 720 pixels\n", count);
  const view::Picture first = measure(viewer, viewer.interop(), count);
  if (argc > 3) viewer.save_png(argv[3], true);
  viewer.draw({});
  if (first.rgb == viewer.pixels().rgb) throw Error("the picture is empty");
  if (!viewer.interop().shared()) {
    fmt::print("There is no shared path here to compare with.\n");
    return 0;
  }
  const view::Interop copying(viewer.interop().queue(), view::Sharing::off);
  if (measure(viewer, copying, count).rgb != first.rgb) throw Error("the two pictures differ");
  fmt::print("The two pictures are equal.\n");
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
