#pragma once

#include <set>

#include "grid/data/field_state.hpp"

// A flagged cell stores one value, though each link that leads to it may need another: on the two
// sides of a thin wall, at a corner, or further in for a wide stencil. So a kernel that reads an
// array across the face of an obstacle works that value out, from what is kept here.

namespace ringlet::grid::detail {

/// What lies n cells behind a face. "Mirrored" is the value n cells before it, and b the link's
/// number in Obstacles::values, or 0 if there are none.
enum class Face : std::uint8_t {
  open,       ///< What the cell stores.
  even_side,  ///< As `even`, with the b that the first ghost cell shows.
  odd_side,
  even,    ///< Mirrored + (2n - 1) b.
  odd,     ///< b - mirrored.
  held,    ///< What the first flagged cell stores.
  varied,  ///< The same for n = 1, and then the link's number of layer n.
  listed,  ///< The link's number of layer n.
};

/// Those of one array, as of the last call of its boundaries.
struct Obstacles {
  /// Cells of the last axis share a value of `nearby` in runs of 2 to this power.
  static constexpr int run_bits = 4;

  /// The place among a cell's `values` of the link to the next cell along an axis.
  std::size_t place_of(std::size_t axis, std::int64_t layer, std::size_t component) const {
    return (axis * layers + static_cast<std::size_t>(layer - 1)) * components + component;
  }

  /// Whether a stencil that reaches so far sees anything but what the cells store.
  bool matter_to(std::int64_t reach) const {
    const bool mirrors =
        kinds.contains(Face::even) || kinds.contains(Face::odd) || kinds.contains(Face::listed);
    return reach > (mirrors ? 0 : 1);
  }

  FieldPointer faces;   ///< A Face for each cell.
  FieldPointer nearby;  ///< 0 for a run that no face is within reach of. Absent along one axis.
  FieldPointer values;
  std::set<Face> kinds;            ///< Those that links lead to.
  std::set<Index> directions;      ///< In others there is no condition.
  std::set<std::int64_t> passing;  ///< The components that no obstacle's condition sets.
  std::size_t layers = 1;
  std::size_t components = 1;
  std::string shallowest;  ///< The condition that gives the fewest layers, if they are not all.
  std::int64_t depth = 0;  ///< Those layers.

  std::size_t form = 0;   ///< No other obstacles have it. It changes with the members above.
  std::size_t calls = 0;  ///< That have set other `values`.
  bool lacks_values = false;
  /// A copy or an older time level is in use, so each must keep `values` of its own.
  mutable bool is_read_late = false;
};

}  // namespace ringlet::grid::detail
