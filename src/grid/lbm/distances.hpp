#pragma once

#include "grid/boundary/boundary_state.hpp"

namespace ringlet::grid::detail {

/// Throws ArgumentError if the distance of a wall does not fall through 0 at its links, give or
/// take a cell. All ranks call it.
void check_distances(BoundaryState& boundaries, const Bindings& bindings);

}  // namespace ringlet::grid::detail
