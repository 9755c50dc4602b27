#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "ringlet/io/frame_file.hpp"

namespace ringlet::io {

/// As parallel_for, where `read(i)` reads a frame of `files[i]`, but the files' checksums are
/// verified together, which is several times faster. `read` is called again for a file that fails,
/// to meet its error.
void read_in_parallel(std::span<const FrameFile* const> files,
                      const std::function<void(std::size_t)>& read);

}  // namespace ringlet::io
