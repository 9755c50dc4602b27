#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace ringlet::io {

/// `deflate` is the bare stream in a ZIP archive, which has no signature and no checksum.
enum class Packing { none, gzip, bzip2, deflate };

/// The packing of a file that starts with `head`.
Packing packing_of(std::string_view head);

/// The name of a packing, or "" for none.
std::string to_string(Packing packing);

/// Unpacks gzip, zlib, bzip2 or deflate streams that follow one another. `next_input` gives the
/// packed bytes piece by piece, then nothing. Stops early, with the checksum unseen, once `limit`
/// bytes are out. Truncation and damage are FileError about `path`.
std::string decompress(const std::string& path, Packing packing,
                       const std::function<std::span<char>()>& next_input, std::size_t limit);

}  // namespace ringlet::io
