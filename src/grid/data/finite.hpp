#pragma once

#include "grid/data/data.hpp"

// Looking for NaN and infinities in the domain's cells that have no flag. All ranks call these.

namespace ringlet::grid::detail {

bool is_finite(FieldState& field, const Slice& slice = {});

/// Throws NotFiniteError if `field` holds the populations of a flow that has blown up in the slice.
void check_flow(Data& data, FieldState& field, const Slice& slice = {});

}  // namespace ringlet::grid::detail
