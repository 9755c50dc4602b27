// A model of one's own: soft discs that push each other apart, until none overlaps another.
#include <algorithm>
#include <iostream>

#include "ringlet/particles/simulation.hpp"

using namespace ringlet;

int main() try {
  const compute::Queue queue(compute::select_device());
  const particles::Box box{{0, 0}, {40, 40}, {true, true}};
  const particles::Simulation discs =
      particles::custom(queue, {.count = 1000, .dimensions = 2, .dt = 0.4, .box = box});
  const particles::ParticleSet& set = discs.particles();
  set.add("overlap");
  particles::Kernel(set, {"position[i].xy = 40 * philox_uniform4(p.seed, id[i], 0).xy;"})();

  const particles::Neighbours neighbours(set, box, 1);
  discs.each_step(particles::Kernel(neighbours, {.body = R"(
      real4 push = 0;
      overlap[i] = 0;
      for_neighbours(other) {
        const real distance = sqrt(other.distance_squared);
        push += (1 - distance) / distance * other.offset;
        overlap[i] = fmax(overlap[i], 1 - distance);
      }
      next_position[i] = position[i] + p.dt * p.stiffness * push;)",
                                                 .parameters = {{"stiffness", 1.0}}}));
  discs.run(300);
  const double deepest = std::ranges::max(set.gather("overlap"));
  std::cout << deepest << " is the deepest overlap\n";
  return deepest < 0.01 ? 0 : 1;
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
