#pragma once

#include <cstddef>
#include <optional>

#include "ringlet/io/frame_file.hpp"
#include "ringlet/xray/geometry.hpp"

namespace ringlet::xray {

/// One frame of a scan, not yet read.
struct ScanFrame {
  io::FrameFile file;
  std::size_t index = 0;          ///< in that file
  std::optional<double> monitor;  ///< divides the intensity; a normal, non-zero number
  std::optional<Pose> pose;       ///< every frame of a scan has one, or none has
};

/// The frames of a scan, in order. Its length need not be known in advance.
class FrameSource {
 public:
  virtual ~FrameSource() = default;

  /// Nothing past the end. Called from many threads at once, with roughly rising positions.
  virtual std::optional<ScanFrame> at(std::size_t position) const = 0;
};

}  // namespace ringlet::xray
