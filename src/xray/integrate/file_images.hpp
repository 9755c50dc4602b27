#pragma once

#include <memory>

#include "ringlet/core/pixel_info.hpp"

namespace ringlet::xray {

/// Throws FileError if the file's mask or flat field cannot be used, unless the caller has one.
void require_usable(const PixelInfo& info, bool has_mask, bool has_flat);

/// The images of a file that apply to its frames. Those that do not are null.
struct FileImages {
  FileImages() = default;

  /// A caller's mask adds to the file's, and a caller's flat replaces the file's.
  FileImages(const PixelInfo& info, bool has_mask, bool has_flat);

  std::shared_ptr<const Frames> mask;
  std::shared_ptr<const Frames> flat;
};

/// Whether both are empty, or have the same type, shape and pixels.
bool same_image(const FrameView& a, const FrameView& b);

inline FrameView view_or_empty(const std::shared_ptr<const Frames>& image) {
  return image ? image->view() : FrameView();
}

}  // namespace ringlet::xray
