#include "io/frame_reader.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace ringlet::io {

SharedFile::SharedFile(int descriptor, std::string path)
    : descriptor_(descriptor), path_(std::move(path)) {}

SharedFile::~SharedFile() {
  ::close(descriptor_);
}

void SharedFile::read(std::uint64_t offset, std::span<std::byte> bytes, std::size_t frame) const {
  while (!bytes.empty()) {
    const ssize_t got =
        ::pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) {
      throw FileError(path_, fmt::format("cannot read frame {}: {}", frame,
                                         got == 0 ? "the file is truncated"
                                                  : std::generic_category().message(errno)));
    }
    offset += got;
    bytes = bytes.subspan(got);
  }
}

std::vector<std::string> FrameReader::missing_files() const {
  std::vector<std::string> files = data_files();
  std::erase_if(files, [](const std::string& file) { return ::access(file.c_str(), F_OK) == 0; });
  return files;
}

}  // namespace ringlet::io
