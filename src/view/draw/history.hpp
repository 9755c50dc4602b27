#pragma once

#include <deque>

#include "ringlet/view/drawables.hpp"
#include "view/sharing/buffer_state.hpp"

namespace ringlet::view::detail {

/// A copy of the start of a buffer.
struct BufferCopy {
  GlObject buffer;
  std::size_t room = 0;  ///< In bytes.
};

/// What one push has stored.
struct Snapshot {
  BufferCopy positions;
  BufferCopy ages;
  std::size_t count = 0;
  bool has_ages = false;
};

struct History {
  std::size_t length = 0;
  std::shared_ptr<GlContext> gl;
  Element element;
  std::deque<Snapshot> snapshots;  ///< The oldest first.
};

}  // namespace ringlet::view::detail
