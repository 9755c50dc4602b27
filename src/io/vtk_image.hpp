#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "io/output_file.hpp"
#include "io/vtk_xml.hpp"

namespace ringlet::io {

/// Values on the cells of a regular grid. Axes that it lacks have 0 cells.
struct VtkImage {
  using Array = VtkArray;  ///< Its values are [axis 0][axis 1][axis 2][component].

  std::array<std::size_t, 3> cells{};
  std::array<double, 3> origin{};
  std::array<double, 3> spacing{1, 1, 1};
  std::array<double, 9> direction{1, 0, 0, 0, 1, 0, 0, 0, 1};
  double time = 0;
  std::vector<Array> arrays;
};

/// Writes VTK's XML format for image data, with the values appended raw. The caller commits the
/// file.
void write_vtk(OutputFile& file, const VtkImage& image);

}  // namespace ringlet::io
