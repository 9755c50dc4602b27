#include "io/formats/input_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>
#include <vector>

#include "core/limits.hpp"
#include "io/frame_reader.hpp"

namespace ringlet::io {
namespace {

constexpr const char* has_changed = "has changed since it was opened; wait until it is complete";

// Enough to tell the format without opening the file again.
constexpr std::size_t start_bytes = 4096;

// Keeps the latest unpacked files alive, so that opening one and reading its frames unpacks it
// once, while opening thousands does not fill the memory.
class RecentContents {
 public:
  // Never destroyed, because an InputFile may be part of a static object.
  static RecentContents& instance() {
    static auto* const recent = new RecentContents;
    return *recent;
  }

  void keep(const std::shared_ptr<const Content>& content) {
    const std::lock_guard lock(mutex_);
    std::erase(contents_, content);
    contents_.push_back(content);
    std::size_t bytes = 0;
    for (const auto& kept : contents_) bytes += kept->size();
    while (contents_.size() > most_files || (contents_.size() > 2 && bytes > most_bytes)) {
      bytes -= contents_.front()->size();
      contents_.erase(contents_.begin());
    }
  }

  void drop(const std::shared_ptr<const Content>& content) {
    const std::lock_guard lock(mutex_);
    std::erase(contents_, content);
  }

 private:
  static constexpr std::size_t most_files = 256;
  static constexpr std::size_t most_bytes = std::size_t{128} << 20U;

  std::mutex mutex_;
  std::vector<std::shared_ptr<const Content>> contents_;
};

}  // namespace

Content::Content(std::string path) : path_(std::move(path)) {
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  descriptor_ = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (descriptor_ < 0) {
    throw FileError(path_, "cannot open: " + std::generic_category().message(errno));
  }
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    throw FileError(path_, S_ISDIR(status.st_mode)
                               ? "is a folder; name a file in it"
                               : "is a pipe or a device; save its content to a file first");
  }
  size_ = static_cast<std::size_t>(status.st_size);
  stamp_ = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

Content::Content(std::string path, std::string bytes, std::size_t stored)
    : path_(std::move(path)), bytes_(std::move(bytes)), size_(bytes_.size()), stored_(stored) {}

Content::~Content() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void Content::require(std::size_t offset, std::size_t count) const {
  if (offset <= size_ && count <= size_ - offset) return;
  const std::size_t end = offset + std::min(count, SIZE_MAX - offset);
  throw MissingFrameError(path_,
                          fmt::format("is truncated: it has {} bytes and needs at least {}; copy "
                                      "it again",
                                      size_, end));
}

void Content::read(std::size_t offset, std::span<std::byte> target) const {
  require(offset, target.size());
  if (descriptor_ < 0) {
    if (!target.empty()) std::memcpy(target.data(), bytes_.data() + offset, target.size());
    return;
  }
  while (!target.empty()) {
    const ssize_t count =
        ::pread(descriptor_, target.data(), target.size(), static_cast<off_t>(offset));
    if (count == 0) throw MissingFrameError(path_, has_changed);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw FileError(path_, "cannot read: " + std::generic_category().message(errno));
    target = target.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::size_t>(count);
  }
}

std::string Content::text(std::size_t offset, std::size_t count) const {
  if (offset >= size_) return {};
  std::string result(std::min(count, size_ - offset), '\0');
  read(offset, std::as_writable_bytes(std::span(result)));
  return result;
}

std::string Content::unpack(Packing packing, std::size_t offset, std::size_t count,
                            std::size_t limit) const {
  require(offset, count);
  std::string piece;
  const auto next_piece = [&] {
    piece = text(offset, std::min<std::size_t>(count, 1U << 16U));
    offset += piece.size();
    count -= piece.size();
    return std::span(piece);
  };
  return decompress(path_, packing, next_piece, limit);
}

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  const Content stored(path_);
  stored_size_ = stored.size();
  stamp_ = stored.stamp();
  start_ = stored.text(0, start_bytes);
  packing_ = packing_of(start_.substr(0, 4));
}

InputFile::~InputFile() {
  if (const auto content = unpacked_.lock()) RecentContents::instance().drop(content);
}

std::string InputFile::head(std::size_t count) const {
  if (packing_ == Packing::none && count <= start_bytes) return start_.substr(0, count);
  const auto stored = open_stored();
  return packing_ == Packing::none ? stored->text(0, count)
                                   : stored->unpack(packing_, 0, stored->size(), count);
}

std::shared_ptr<const Content> InputFile::open() const {
  if (packing_ == Packing::none) return open_stored();
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const Content> content = unpacked_.lock();
  if (!content) {
    const auto stored = open_stored();
    const std::size_t limit =
        std::min(limits::expanded_bytes(stored_size_), limits::unpacked_bytes());
    std::string bytes = stored->unpack(packing_, 0, stored_size_, limit + 1);
    limits::require_unpackable(path_, "its content", static_cast<double>(bytes.size()),
                               stored_size_);
    content = std::make_shared<const Content>(path_, std::move(bytes), stored_size_);
    unpacked_ = content;
  }
  RecentContents::instance().keep(content);
  return content;
}

std::shared_ptr<const Content> InputFile::unpacked() const {
  const std::lock_guard lock(mutex_);
  return unpacked_.lock();
}

std::shared_ptr<const Content> InputFile::open_stored() const {
  auto stored = std::make_shared<const Content>(path_);
  if (stored->stamp() != stamp_) throw MissingFrameError(path_, has_changed);
  return stored;
}

}  // namespace ringlet::io
