#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

// What an HDF5 file is to the others in its folder.

namespace ringlet::io {

/// Whether it holds patterns, or anything else of Ringlet's that is not frames.
bool holds_results(const std::string& path);

/// Whether not even its root can be opened, as while it is being written.
bool is_unfinished_hdf5(const std::string& path);

/// One module of a detector that writes a file for each, as a Lambda does.
struct ModulePlace {
  std::ptrdiff_t column = 0;  ///< of its first pixel
  std::ptrdiff_t row = 0;
  std::vector<double> exposures;  ///< the number of each frame, if the file has them
};

/// Nothing if the file states no translation in pixels. Throws FileError.
std::optional<ModulePlace> read_module_place(const std::string& path);

}  // namespace ringlet::io
