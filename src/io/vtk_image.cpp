#include "io/vtk_image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace ringlet::io {
namespace {

/// VTK has the first axis fastest.
void write_turned(OutputFile& file, const std::array<std::size_t, 3>& size,
                  const std::vector<std::byte>& values, std::size_t cell_bytes) {
  // Several planes at a time use the whole of each cache line that is read.
  constexpr std::size_t most_planes = 16;
  std::string planes;
  for (std::size_t first = 0; first < size[2]; first += most_planes) {
    const std::size_t count = std::min(most_planes, size[2] - first);
    planes.resize(count * size[1] * size[0] * cell_bytes);
    for (std::size_t y = 0; y < size[1]; ++y) {
      for (std::size_t x = 0; x < size[0]; ++x) {
        for (std::size_t z = 0; z < count; ++z) {
          std::memcpy(&planes[((z * size[1] + y) * size[0] + x) * cell_bytes],
                      &values.at(((x * size[1] + y) * size[2] + first + z) * cell_bytes),
                      cell_bytes);
        }
      }
    }
    file.write(planes);
  }
}

}  // namespace

void write_vtk(OutputFile& file, const VtkImage& image) {
  std::array<std::size_t, 3> size{};
  std::ranges::transform(image.cells, size.begin(),
                         [](auto n) { return std::max<std::size_t>(n, 1); });
  const std::size_t cells = size[0] * size[1] * size[2];
  VtkLayout layout;
  std::string arrays;
  for (const VtkArray& array : image.arrays) arrays += layout.declare(array, cells);
  const std::string extent = fmt::format("0 {}", fmt::join(image.cells, " 0 "));
  begin_vtk_data(file, "ImageData",
                 fmt::format(R"( WholeExtent="{}" Origin="{}" Spacing="{}" Direction="{}")", extent,
                             fmt::join(image.origin, " "), fmt::join(image.spacing, " "),
                             fmt::join(image.direction, " ")),
                 image.time,
                 fmt::format(R"(    <Piece Extent="{}">
      <CellData>
{}      </CellData>
    </Piece>
)",
                             extent, arrays));
  for (const VtkArray& array : image.arrays) {
    write_turned(file, size, begin_vtk_array(file, array, cells),
                 array.components * size_of(array.dtype));
  }
  end_vtk_data(file);
}

}  // namespace ringlet::io
