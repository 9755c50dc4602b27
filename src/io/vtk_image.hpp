#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "io/output_file.hpp"
#include "ringlet/core/dtype.hpp"

namespace ringlet::io {

/// Values on the cells of a regular grid. Axes that it lacks have 0 cells.
struct VtkImage {
  struct Array {
    std::string name;  ///< Printable UTF-8.
    DType dtype;
    std::size_t components;

    /// Called when it is this array's turn. Gives [axis 0][axis 1][axis 2][component].
    std::function<std::vector<std::byte>()> values;
  };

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
