#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace ringlet::grid {

/// A step from one cell to another, with one number for each axis.
using Offset = std::vector<int>;

/// A box of cells along one to three axes. The centre of cell i lies at
/// origin + transform * (spacing * (i + 1/2)).
struct Domain {
  std::vector<std::size_t> shape;
  std::vector<bool> periodic;     ///< For each axis, or one for all. By default none is.
  std::vector<double> origin;     ///< Likewise; by default 0.
  std::vector<double> spacing;    ///< Likewise; by default 1.
  std::vector<double> transform;  ///< A square matrix, row by row; by default the identity.

  bool operator==(const Domain&) const = default;
};

/// Cells along one axis, counted as in Python: a negative number counts from the end.
struct Range {
  Range() = default;
  /// One cell.
  Range(std::ptrdiff_t index) : begin(index), is_index(true) {}
  Range(std::optional<std::ptrdiff_t> from, std::optional<std::ptrdiff_t> to, std::ptrdiff_t by = 1)
      : begin(from), end(to), step(by) {}

  std::optional<std::ptrdiff_t> begin;
  std::optional<std::ptrdiff_t> end;
  std::ptrdiff_t step = 1;
  bool is_index = false;
};

/// A part of the domain; by default all of it.
struct Slice {
  std::vector<Range> ranges;  ///< Axes that are left out are whole.
  std::size_t ghosts = 0;     ///< The ranges count so many ghost layers on each side as cells.
  std::optional<std::size_t> component;  ///< Only this one of an array's values in a cell.
};

/// One end of an axis.
struct Side {
  enum End { low, high };

  std::size_t axis = 0;
  End end = low;
};

}  // namespace ringlet::grid
