// The same program on all ranks together and on each alone. Start it with mpirun.
#include <iostream>

#include "ringlet/cluster/world.hpp"
#include "ringlet/grid/data_handling.hpp"

using namespace ringlet;

std::vector<double> diffuse(const compute::Queue& queue, const Ranks& ranks) {
  const grid::DataHandling dh(queue, {.shape = {50, 40}, .periodic = {true}}, {.ranks = ranks});
  const grid::Field u = dh.add_array("u");
  const grid::Field v = dh.add_array("v");
  dh.fill("u", 1, {{{0, 20}, {10, 30}}});
  const grid::Kernel advance = dh.compile({{v, u + 0.2 * laplacian(u)}});
  for (int step = 0; step < 100; ++step) {
    advance();
    dh.swap("u", "v");
  }
  return dh.gather<double>("u");
}

int main() try {
  const Ranks ranks = cluster::world();
  const compute::Queue queue(cluster::select_device(ranks));
  if (diffuse(queue, ranks) != diffuse(queue, Ranks())) return 1;
  if (ranks.rank() == 0) std::cout << "the same bits on " << ranks.count() << " ranks\n";
  return 0;
} catch (const ringlet::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
