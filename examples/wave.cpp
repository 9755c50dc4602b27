// A kernel writes a sine wave into a vertex buffer, and a window shows it moving. Given the name of
// a PNG file, the program saves one frame instead.
#include <iostream>
#include <ringlet/compute/program.hpp>
#include <ringlet/view/viewer.hpp>

using namespace ringlet;

constexpr const char* source = R"(
    __kernel void wave(__global float2* point, float time) {
      const float x = 12.0f * get_global_id(0) / (get_global_size(0) - 1);
      point[get_global_id(0)] = (float2)(x, sin(2 * x - time));
    })";

int main(int argc, char** argv) try {
  view::Viewer viewer({.width = 900, .height = 360, .headless = argc > 1});
  const compute::Queue& queue = viewer.interop().queue();
  std::cout << viewer.interop().description() << '\n';
  const compute::Kernel wave = compute::Program(queue.context(), source).kernel("wave");
  const view::SharedBuffer<cl_float2> line(viewer.interop(), 1000);
  viewer.camera() = {.target = {6, 0, 0}, .span = 5.2, .flat = true};

  float time = 0;
  for (view::Controls keys; !keys.closed; keys = viewer.poll()) {
    if (keys.reset) time = 0;
    if (!keys.paused || keys.step) time += 0.05F;
    {
      const view::Scope scope({line});
      wave(queue, {.global = line.size()}, scope[line], time);
    }
    viewer.draw({view::LineStrip{.positions = line, .colour = view::Colour{0.3F, 0.8F, 1}}});
    if (argc > 1) break;
  }
  if (argc > 1) viewer.save_png(argv[1], true);
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
