#pragma once

#include <cstddef>
#include <string>

#include "io/formats/input_file.hpp"

namespace ringlet::io {

/// A page's directory with only the tags that Ringlet needs, so that libtiff cannot refuse the page
/// for another. It is no longer than the one in the file, in whose place it is to be read.
struct TiffDirectory {
  std::size_t offset = 0;
  std::string bytes;
  std::size_t next = 0;  ///< the next page's offset, or 0
};

/// That at `offset`, or with 0 the first. Throws FileError about `path`.
TiffDirectory read_tiff_directory(const std::string& path, const Content& content,
                                  std::size_t offset);

}  // namespace ringlet::io
