// A sliding lid drives a vortex in a square box, at a Reynolds number of 400.
#include <cmath>
#include <iostream>

#include "ringlet/grid/files.hpp"
#include "ringlet/grid/lattice_boltzmann.hpp"

using namespace ringlet;
using grid::Side;

int main() try {
  constexpr int size = 96;
  constexpr double lid = 0.1;
  const compute::Queue queue(compute::select_device());
  const grid::DataHandling dh(queue, {.shape = {size, size}, .spacing = {1.0 / size}},
                              {.dtype = DType::float32});
  const grid::LatticeBoltzmann fluid(dh, {.viscosity = lid * size / 400});
  fluid.boundaries().set(fluid.wall({.velocity = {lid, 0}}), Side{1, Side::high});
  fluid.run(20000);

  const std::vector<grid::Expr> u = fluid.velocity();
  plot(dh, sqrt(u[0] * u[0] + u[1] * u[1]) / lid, "cavity.png",
       {.label = "speed", .overwrite = true});
  write_vtk(dh, "cavity.vti",
            {.quantities = {{"velocity", u}, {"pressure", {fluid.pressure()}}}, .overwrite = true});
  const double back = dh.min(u[0] / lid, {{size / 2}});
  std::cout << back << " is the fastest flow back\n";
  return std::abs(back + 0.33) < 0.02 ? 0 : 1;
} catch (const ringlet::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
