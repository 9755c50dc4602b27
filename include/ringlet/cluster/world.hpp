#pragma once

#include "ringlet/core/ranks.hpp"

namespace ringlet::cluster {

/// The processes that mpirun or srun has started, or this one alone. All must make the first call.
/// It starts MPI unless the program has, and then also ends it when the program exits.
Ranks world();

}  // namespace ringlet::cluster
