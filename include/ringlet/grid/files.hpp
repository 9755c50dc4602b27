#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ringlet/grid/data_handling.hpp"

// A file appears under its name only once it is whole. Failures are FileError.

namespace ringlet::grid {

/// A scalar, a vector or a tensor for each cell, and its name in a file.
struct Quantity {
  std::string name;
  std::vector<Expr> components;
};

struct VtkOptions {
  std::vector<Quantity> quantities;  ///< By default every array that a checkpoint would hold.
  std::optional<double> time;        ///< By default the step.
  Bindings parameters;
  bool overwrite = false;
};

/// Writes the domain's cells as VTK image data. The name must end in .vti.
void write_vtk(const DataHandling& data, const std::string& path, const VtkOptions& options = {});

struct PlotOptions {
  Slice slice;  ///< Must leave two axes for a picture, or one for a curve.
  std::string title;
  std::string label;                               ///< Of the colour bar.
  std::optional<std::pair<double, double>> range;  ///< By default that of the finite values.
  Bindings parameters;
  bool overwrite = false;
};

/// Draws a slice as PNG or SVG, by the end of the name. NaN stays blank.
void plot(const DataHandling& data, const Expr& value, const std::string& path,
          const PlotOptions& options = {});

/// Named numbers of the caller's own, such as the time.
using Notes = std::map<std::string, double>;

struct CheckpointOptions {
  Notes notes;
  bool overwrite = false;
  bool allow_nan = false;
};

/// Writes the step and the arrays, with their ghost layers, as HDF5. Without `allow_nan`, it throws
/// NotFiniteError for a flow that has blown up, and before NaN or an infinity replaces a file.
void save(const DataHandling& data, const std::string& path, const CheckpointOptions& options = {});

/// Restores what save() has written for the same domain, and adds the arrays that are missing. The
/// cells of each condition go to the one that has its rule, or was set in its place. If the file is
/// refused, nothing has changed.
Notes load(const DataHandling& data, const std::string& path);

/// A PNG stretched over a domain of two axes: 1 for the cells that are dark, and 0 for those that
/// are light or transparent. Axis 0 runs to the right and axis 1 upward.
std::vector<std::uint8_t> read_mask(const DataHandling& data, const std::string& path);

}  // namespace ringlet::grid
