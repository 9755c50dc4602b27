#pragma once

#include <vector>

#include "particles/run/measures.hpp"
#include "particles/run/start.hpp"
#include "ringlet/particles/emitter.hpp"

namespace ringlet::particles::detail {

/// The option, or that of SI units if the charges and masses are in those, or 0. Above 0, it
/// refuses what is faster, and gives the particles their `lorentz_factor`.
double light_speed_of(Start& start, const std::vector<Emitter>& emitters);

/// In place of motion_measures(). They need charged.cl's preamble.
std::vector<Measure> relativistic_measures();

}  // namespace ringlet::particles::detail
