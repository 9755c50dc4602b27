// A 7-point stencil on a periodic cube, split over the ranks. bench/blocks.py runs it.
// Usage: mpirun -n N bench_blocks DEVICE CELLS STEPS
// It prints the seconds of a step, of its kernels alone and of its exchange alone, and a checksum.
#include <fmt/core.h>

#include <string>

#include "measure.hpp"
#include "ringlet/cluster/world.hpp"
#include "ringlet/grid/data_handling.hpp"

using namespace ringlet;

int main(int count, char** words) try {
  if (count != 4) throw ArgumentError("usage: bench_blocks DEVICE CELLS STEPS");
  const std::size_t cells = std::stoul(words[2]);
  const std::size_t steps = std::stoul(words[3]);
  const Ranks ranks = cluster::world();
  const compute::Queue queue(cluster::select_device(ranks, words[1]));
  const grid::DataHandling dh(queue, {{cells, cells, cells}, {true}},
                              {.dtype = DType::float32, .ranks = ranks});
  const grid::Field u = dh.add_array("u");
  const grid::Field v = dh.add_array("v");
  const grid::Expr number = (dh.cell(0) * cells + dh.cell(1)) * cells + dh.cell(2);
  dh.compile({{u, 1 + dh.cell(0) / (2.0 * static_cast<double>(cells)) + number % 1009 / 2018}})();

  const grid::Rule rule{{v, u + 0.1 * laplacian(u)}};
  const grid::Kernel advance = dh.compile(rule);
  // One cell of each plane: next to no work, and the same halos.
  const grid::Kernel touch = dh.compile(rule, {.slice = grid::Slice{{{}, 0, 0}}});
  const auto seconds_of = [&](const grid::Kernel& kernel, bool swaps) {
    const auto run = [&] {
      for (std::size_t step = 0; step < steps; ++step) {
        kernel();
        if (swaps) dh.swap("u", "v");
      }
      dh.max("u", {{{}, 0, 0}});  // Waits for all ranks.
    };
    return bench::median_seconds(5, run) / static_cast<double>(steps);
  };
  const double step = seconds_of(advance, true);
  // The values lie between 1 and 2, so this holds their every bit. Doubles add such integers
  // exactly.
  const double checksum = dh.sum(to_integer(u * 0x1p23) * (number % 8191 + 1) % 1048573);
  // Without a swap, the halos stay current.
  const double kernels = seconds_of(advance, false);
  const double exchange = seconds_of(touch, true) - seconds_of(touch, false);
  if (ranks.rank() == 0) {
    fmt::print("{} {} {} {:.0f} {}\n", step, kernels, exchange, checksum, queue.device().name);
  }
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
