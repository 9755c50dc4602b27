#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "io/formats/input_file.hpp"

namespace ringlet::io {

struct ZipMember {
  std::string name;
  bool encrypted = false;
  std::size_t method = 0;
  std::size_t checksum = 0;
  std::size_t stored_size = 0;
  std::size_t size = 0;
  std::size_t header_offset = 0;
};

/// The directory of a ZIP or ZIP64 archive. Failures are FileError about `path`, here and below.
std::vector<ZipMember> list_zip_members(const std::string& path, const Content& archive);

/// The bytes of a stored or deflated member, with their checksum verified.
std::string read_zip_member(const std::string& path, const Content& archive,
                            const ZipMember& member);

}  // namespace ringlet::io
