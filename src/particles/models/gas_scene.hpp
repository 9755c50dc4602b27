#pragma once

#include "particles/run/start.hpp"

namespace ringlet::particles::detail {

struct Vessel {
  Box box;
  double diameter;
};

double volume_of(const Box& box, std::size_t dimensions);
double sphere_volume(double diameter, std::size_t dimensions);

/// Scatters the spheres about the sites of a close-packed lattice.
Vessel make_gas_scene(Start& start);

}  // namespace ringlet::particles::detail
