// The Gray-Scott reaction grows a labyrinth from a few drops.
#include <iostream>

#include "ringlet/grid/files.hpp"

using namespace ringlet;

int main() try {
  const compute::Queue queue(compute::select_device());
  const grid::DataHandling dh(queue, {.shape = {256, 160}, .periodic = {true}},
                              {.dtype = DType::float32, .watch = true});
  const grid::Field now = dh.add_array("now", {.components = {2}});
  const grid::Field then = dh.add_array("then", now.options());
  const grid::Expr food = now(0);
  const grid::Expr eater = now(1);
  const grid::Expr x = dh.position(0);
  const grid::Expr drop = sin(x * dh.position(1) / 700) * cos(x / 9) > 0.9;
  dh.compile({{food, where(drop, 0.5, 1)}, {eater, where(drop, 0.25, 0)}})();

  constexpr double feed = 0.037;
  constexpr double kill = 0.06;
  const grid::Expr eaten = named("eaten", food * pow(eater, 2));
  const grid::Kernel react =
      dh.compile({{then(0), food + 0.2 * laplacian(food) - eaten + feed * (1 - food)},
                  {then(1), eater + 0.1 * laplacian(eater) + eaten - (feed + kill) * eater}});
  for (; dh.step() < 8000; dh.set_step(dh.step() + 1)) {
    react();
    dh.swap("now", "then");
  }

  plot(dh, eater, "reaction.png", {.label = "concentration", .overwrite = true});
  const double taken = dh.sum(eater > 0.2) / (256 * 160);
  std::cout << taken << " of the cells are taken\n";
  return taken > 0.3 && taken < 0.7 ? 0 : 1;
} catch (const ringlet::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
