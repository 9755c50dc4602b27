#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace ringlet::io {

enum class Packing { none, gzip, bzip2 };

/// The packing of a file that starts with `head`.
Packing packing_of(std::string_view head);

/// "gzip", "bzip2" or "".
std::string to_string(Packing packing);

/// Unpacks gzip, zlib or bzip2 streams that follow one another. `next_input` gives the packed
/// bytes piece by piece, then nothing. Stops early, with the checksum unseen, once `limit` bytes
/// are out. Truncation and damage are FileError about `path`.
std::string decompress(const std::string& path, Packing packing,
                       const std::function<std::span<char>()>& next_input, std::size_t limit);

}  // namespace ringlet::io
