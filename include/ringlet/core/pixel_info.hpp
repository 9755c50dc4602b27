#pragma once

#include <memory>
#include <string>

#include "ringlet/core/frames.hpp"

namespace ringlet {
inline namespace core {

/// What a file says about the pixels of some of its frames.
struct PixelInfo : std::enable_shared_from_this<PixelInfo> {
  std::string file;
};

}  // namespace core
}  // namespace ringlet
