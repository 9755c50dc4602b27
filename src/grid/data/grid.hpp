#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "grid/access.hpp"

namespace ringlet::grid::detail {

/// A cell, an offset or a size. Axes that the domain lacks come last.
using Index = std::array<std::int64_t, 3>;
using Matrix = std::array<std::array<double, 3>, 3>;

/// Cells at even steps.
struct Box {
  Index begin{};
  Index count{1, 1, 1};
  Index step{1, 1, 1};

  std::size_t size() const { return static_cast<std::size_t>(count[0] * count[1] * count[2]); }
  std::int64_t last(std::size_t axis) const { return begin[axis] + (count[axis] - 1) * step[axis]; }
};

/// A checked domain on a device. Arrays belong together if they share this object.
struct Grid {
  Grid(compute::Queue on, const Domain& given);

  /// Throws ArgumentError unless there is one number for each axis.
  Index index_of(const Offset& offset) const;
  void check_axis(std::size_t axis) const;

  /// "[1, 0]".
  std::string describe(const Index& index) const;

  /// "a domain of 40 x 40 on NVIDIA H100".
  std::string describe() const;

  Box box_of(const Slice& slice) const;

  /// Its first ghost layer, with the edges and corners.
  Slice slice_of(Side side) const;

  /// Without the ghost cells of periodic axes.
  Box without_images(Box box) const;

  /// Whether steps in this direction lead out of the domain.
  bool leaves(const Offset& direction) const;

  /// The cell of the domain that a ghost cell of periodic axes is an image of.
  Index wrapped(Index cell) const;

  /// Of a point whose coordinates count cells from the centre of the first.
  double position(const std::array<double, 3>& cell, std::size_t axis) const;

  /// The physical length of a step.
  double length(const Index& offset) const;

  compute::Queue queue;
  Domain domain;
  std::size_t axes;
  Index size{1, 1, 1};
  std::array<bool, 3> periodic{};
  Matrix to_position{};  ///< [coordinate][axis], for a step of one cell.
  Matrix to_cell{};      ///< Its inverse.
};

inline Index operator+(const Index& a, const Index& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}

inline Index operator-(const Index& a) {
  return {-a[0], -a[1], -a[2]};
}

inline std::int64_t floor_mod(std::int64_t a, std::int64_t b) {
  return (a % b + b) % b;
}

/// core's two, for the signed numbers of an Index. Neither argument is negative.
inline std::int64_t divide_up(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

inline std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

Offset times(Offset offset, int factor);

inline Offset opposite(const Offset& offset) {
  return times(offset, -1);
}

/// "3 x 4".
std::string describe_shape(const std::vector<std::size_t>& shape);

}  // namespace ringlet::grid::detail
