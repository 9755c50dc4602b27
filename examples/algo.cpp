// Finds the random points that lie in a circle, the nearest to its centre first.
#include <cmath>
#include <iostream>

#include "ringlet/algo/kernel.hpp"
#include "ringlet/algo/scan.hpp"
#include "ringlet/algo/sort.hpp"

using namespace ringlet;

int main() try {
  const compute::Queue queue(compute::select_device());
  constexpr std::size_t count = 100000;
  const algo::Array<cl_float2> points(queue.context(), count);
  const algo::Array<float> radii(queue.context(), count);

  const algo::Elementwise draw(queue.context(),
                               {.arguments = "float2* points, ulong seed",
                                .body = "points[i] = 2 * philox_uniform4(seed, 0, i).xy - 1;"});
  draw(queue, points, std::uint64_t{7});

  const algo::Array<cl_float2> inside(queue.context(), count);
  const algo::Scanner<std::uint32_t> select(
      queue, count,
      {.arguments = "const float2* points, float2* inside, float* radii",
       .input = "length(points[i]) < 1",
       .output = R"(if (!value) return;
                    inside[exclusive] = points[i];
                    radii[exclusive] = length(points[i]);)"});
  select(points, inside, radii);
  const std::size_t found = download(queue, select.total()).front();

  sort_by_key(queue, radii.slice(0, found), inside.slice(0, found));
  const auto [x, y] = download(queue, inside.slice(0, 1)).front().s;

  const double pi = 4.0 * static_cast<double>(found) / count;
  std::cout << "pi is about " << pi << "; nearest: " << x << ", " << y << '\n';
  return std::abs(pi - 3.1416) < 0.02 && std::hypot(x, y) < 0.01 ? 0 : 1;
} catch (const ringlet::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
