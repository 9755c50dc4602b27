#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "io/formats/input_file.hpp"

namespace ringlet::io {

/// The MD5 digest that a file states for some of its bytes.
struct Checksum {
  const InputFile& file;
  std::size_t offset = 0;
  std::size_t size = 0;
  std::string base64;
};

/// Whether each of up to md5_lanes checksums holds. Throws FileError if a file cannot be read.
std::vector<bool> verify(std::span<const Checksum* const> checksums);

}  // namespace ringlet::io
