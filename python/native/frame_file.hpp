#pragma once

#include "fork_guard.hpp"
#include "ringlet/io/frame_file.hpp"

namespace ringlet::python {

struct OpenFile {
  ForkSafe<io::FrameFile> file;

  const io::FrameFileInfo& info() const { return file->info(); }
};

}  // namespace ringlet::python
