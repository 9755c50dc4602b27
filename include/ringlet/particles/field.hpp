#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ringlet/algo/array.hpp"

namespace ringlet::particles {

/// Vectors at the centres of a regular grid of cells that fills a simulation's box, as floats or
/// doubles in the order [x][y][z][component]. Give either `values` and `shape`, or a `file`.
struct SampledField {
  algo::AnyArray values;  ///< It is not copied, so what is written to it takes effect at once.
  std::vector<std::size_t> shape;  ///< The cells along each axis.
  std::string file;                ///< .npy
};

}  // namespace ringlet::particles
