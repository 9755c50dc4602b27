#pragma once

#include <cstddef>
#include <span>

#include "ringlet/io/frame_file.hpp"

namespace ringlet::io {

/// One format behind FrameFile. Every member may be called from several threads at once.
class FrameReader {
 public:
  virtual ~FrameReader() = default;

  virtual const FrameFileInfo& info() const = 0;

  /// FrameFile has checked `frame` and the size of `pixels`.
  virtual void read(std::size_t frame, std::span<std::byte> pixels) const = 0;

  virtual Frames pixel_mask() const { return {}; }
};

}  // namespace ringlet::io
