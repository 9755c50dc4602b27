#include "io/vtk_image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

namespace ringlet::io {
namespace {

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    result += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return result;
}

const char* type_name(DType dtype) {
  // In the order of DType.
  constexpr std::array names{"UInt8", "Int8",   "UInt16", "Int16",   "UInt32",
                             "Int32", "UInt64", "Int64",  "Float32", "Float64"};
  return names.at(static_cast<std::size_t>(dtype));
}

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
  const auto bytes_of = [&](const VtkImage::Array& array) -> std::uint64_t {
    return size[0] * size[1] * size[2] * array.components * size_of(array.dtype);
  };
  std::string arrays;
  std::uint64_t offset = 0;
  for (const VtkImage::Array& array : image.arrays) {
    arrays += fmt::format(
        R"(        <DataArray type="{}" Name="{}" NumberOfComponents="{}" format="appended" offset="{}"/>)"
        "\n",
        type_name(array.dtype), escaped(array.name), array.components, offset);
    offset += sizeof(offset) + bytes_of(array);
  }
  file.write(fmt::format(
      R"(<?xml version="1.0"?>
<VTKFile type="ImageData" version="1.0" byte_order="{0}" header_type="UInt64">
  <ImageData WholeExtent="{1}" Origin="{2}" Spacing="{3}" Direction="{4}">
    <FieldData>
      <DataArray type="Float64" Name="TimeValue" NumberOfTuples="1" format="ascii">{5}</DataArray>
    </FieldData>
    <Piece Extent="{1}">
      <CellData>
{6}      </CellData>
    </Piece>
  </ImageData>
  <AppendedData encoding="raw">_)",
      std::endian::native == std::endian::little ? "LittleEndian" : "BigEndian",
      fmt::format("0 {}", fmt::join(image.cells, " 0 ")), fmt::join(image.origin, " "),
      fmt::join(image.spacing, " "), fmt::join(image.direction, " "), image.time, arrays));
  for (const VtkImage::Array& array : image.arrays) {
    const std::uint64_t bytes = bytes_of(array);
    file.write({reinterpret_cast<const char*>(&bytes), sizeof(bytes)});
    write_turned(file, size, array.values(), array.components * size_of(array.dtype));
  }
  file.write("\n  </AppendedData>\n</VTKFile>\n");
}

}  // namespace ringlet::io
