#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "io/output_file.hpp"
#include "io/vtk_xml.hpp"

namespace ringlet::io {

/// Values on points that have no connections.
struct VtkPoints {
  using Array = VtkArray;  ///< Its values are [point][component].

  std::size_t count = 0;
  double time = 0;
  Array positions;  ///< 3 components.
  std::vector<Array> arrays;
};

/// Writes VTK's XML format for polygonal data (.vtp), with a vertex cell for each point and the
/// values appended raw. Arrays of the wrong size are an ArgumentError. The caller commits the file.
void write_vtk(OutputFile& file, const VtkPoints& points);

struct VtkSeriesEntry {
  double time;
  std::string file;  ///< Relative to the folder of the series.
};

/// The text of ParaView's list of files is the start, a line for each entry, and the end.
constexpr std::string_view vtk_series_start = R"(<?xml version="1.0"?>
<VTKFile type="Collection" version="1.0">
  <Collection>
)";
constexpr std::string_view vtk_series_end = "  </Collection>\n</VTKFile>\n";
std::string vtk_series_line(const VtkSeriesEntry& entry);

/// Writes ParaView's list of files in time (.pvd). The caller commits the file.
void write_vtk_series(OutputFile& file, const std::vector<VtkSeriesEntry>& entries);

}  // namespace ringlet::io
