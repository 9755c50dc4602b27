#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "io/formats/decompress.hpp"

namespace ringlet::io {

/// The bytes of an open file, or of an unpacked one in memory. Any thread may read.
class Content {
 public:
  /// What tells one state of a file from another.
  using Stamp = std::array<std::int64_t, 3>;

  /// Opens a regular file as it is stored.
  explicit Content(std::string path);
  /// `stored` is the size of the file that the bytes were unpacked from, if they were.
  Content(std::string path, std::string bytes, std::size_t stored = SIZE_MAX);
  ~Content();
  Content(const Content&) = delete;
  Content& operator=(const Content&) = delete;

  std::size_t size() const { return size_; }
  /// How much of the disk it takes.
  std::size_t stored_size() const { return std::min(size_, stored_); }
  const Stamp& stamp() const { return stamp_; }

  /// Throws MissingFrameError unless the file holds `count` bytes from `offset`.
  void require(std::size_t offset, std::size_t count) const;

  /// Fills `target` from `offset`, or throws FileError.
  void read(std::size_t offset, std::span<std::byte> target) const;

  /// `count` bytes from `offset`, or as many as there are.
  std::string text(std::size_t offset, std::size_t count) const;

  /// Unpacks `count` bytes from `offset`, to at most `limit` bytes.
  std::string unpack(Packing packing, std::size_t offset, std::size_t count,
                     std::size_t limit) const;

 private:
  std::string path_;
  std::string bytes_;
  int descriptor_ = -1;
  std::size_t size_ = 0;
  std::size_t stored_ = SIZE_MAX;
  Stamp stamp_{};
};

/// A file seen through its gzip or bzip2 packing, if it has one. It holds no descriptor, and only
/// the files unpacked last stay in memory, so a scan may keep any number of them. Thread-safe.
class InputFile {
 public:
  explicit InputFile(std::string path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  const std::string& path() const { return path_; }
  Packing packing() const { return packing_; }
  std::size_t stored_size() const { return stored_size_; }

  /// The first `count` bytes, or as many as there are, without unpacking the rest.
  std::string head(std::size_t count) const;

  /// All of the file. Throws MissingFrameError if it has changed since construction.
  std::shared_ptr<const Content> open() const;

  /// What open() has unpacked, if that is still in memory. It stays there while it is held.
  std::shared_ptr<const Content> unpacked() const;

 private:
  std::shared_ptr<const Content> open_stored() const;

  std::string path_;
  Packing packing_ = Packing::none;
  std::string start_;  // as stored
  std::size_t stored_size_ = 0;
  Content::Stamp stamp_{};
  mutable std::mutex mutex_;
  mutable std::weak_ptr<const Content> unpacked_;
};

}  // namespace ringlet::io
