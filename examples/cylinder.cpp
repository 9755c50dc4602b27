// A cylinder in a channel sheds vortices, at a Reynolds number of 100.
#include <cmath>
#include <iostream>

#include "ringlet/grid/files.hpp"
#include "ringlet/grid/lattice_boltzmann.hpp"

using namespace ringlet;
using grid::Expr;
using grid::Side;

int main() try {
  constexpr double cells = 20;   // across the cylinder
  constexpr double mean = 0.05;  // a step's way at the mean speed
  const compute::Queue queue(compute::select_device());
  const grid::DataHandling dh(queue, {.shape = {440, 82}, .spacing = {0.1 / cells}},
                              {.dtype = DType::float32});
  const Expr x = dh.position(0);
  const Expr y = dh.position(1);
  const grid::LatticeBoltzmann fluid(dh, {.viscosity = mean * cells / 100});
  const std::vector<Expr> profile{6 * mean * y * (0.41 - y) / (0.41 * 0.41), 0};
  const Expr distance = sqrt(pow(x - 0.2, 2) + pow(y - 0.2, 2)) - 0.05;
  const grid::Condition cylinder = fluid.wall({.distance = distance});
  const Side outlet{0, Side::high};
  fluid.boundaries().set(fluid.inflow(profile), Side{0, Side::low});
  fluid.boundaries().set(fluid.outflow(outlet), outlet);
  fluid.boundaries().set_where(cylinder, distance < 0);
  fluid.initialize(profile);
  fluid.run(24000);

  const std::vector<Expr> u = fluid.velocity();
  plot(dh, where(distance < 0, NAN, sqrt(u[0] * u[0] + u[1] * u[1]) / mean), "cylinder.png",
       {.label = "speed", .overwrite = true});
  const double drag = 2 * fluid.force_on(cylinder)[0] / (mean * mean * cells);
  std::cout << drag << " is the drag coefficient\n";
  return std::abs(drag - 3.2) < 0.2 ? 0 : 1;
} catch (const ringlet::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
