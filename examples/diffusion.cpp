// Heat spreads from a hot side, around an insulated disc, to a cold side.
#include <cmath>
#include <iostream>

#include "ringlet/grid/boundaries.hpp"
#include "ringlet/grid/files.hpp"

using namespace ringlet;
using grid::Side;

int main() try {
  const compute::Queue queue(compute::select_device());
  const grid::DataHandling dh(queue, {.shape = {120, 80}, .spacing = {0.0125}});
  const grid::Field u = dh.add_array("u");
  const grid::Field v = dh.add_array("v");
  const grid::Expr x = dh.position(0);
  const grid::Expr y = dh.position(1);

  const grid::BoundaryHandling boundaries(dh, u);
  const grid::Condition insulated = grid::neumann();
  boundaries.set(insulated, Side{1, Side::low});
  boundaries.set(insulated, Side{1, Side::high});
  boundaries.set_where(insulated, pow(x - 0.6, 2) + pow(y - 0.45, 2) < 0.25 * 0.25);
  boundaries.set(grid::dirichlet({1}, grid::Placement::midway), Side{0, Side::low});
  boundaries.set(grid::dirichlet({0}, grid::Placement::midway), Side{0, Side::high});

  const grid::Kernel advance = dh.compile({{v, u + grid::parameter("dt") * laplacian(u)}});
  for (int step = 0; step < 10000; ++step) {
    boundaries();
    advance({{"dt", 0.2 * 0.0125 * 0.0125}});
    dh.swap("u", "v");
  }

  plot(dh, where(boundaries.is_flagged(), NAN, u), "diffusion.png",
       {.label = "temperature", .range = {{0, 1}}, .overwrite = true});
  const double beside = dh.sum("u", {{0}}) / 80;
  std::cout << beside << " beside the hot side\n";
  return beside > 0.99 && beside < 1 ? 0 : 1;
} catch (const ringlet::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
