#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <string>

namespace ringlet::io::hdf5 {

/// Notices that a file has changed since construction. A file that a single-writer, multiple-reader
/// (SWMR) writer held then may grow until that writer closes it. Any thread may ask.
class FileWatch {
 public:
  FileWatch(std::string path, int descriptor);

  /// Whether a SWMR writer held it when it was last looked at.
  bool is_growing() const;

  /// Throws FileError if the file behind `descriptor` has changed, or another has taken its name.
  void require_unchanged(int descriptor) const;

 private:
  struct Stamp {
    std::array<std::uint64_t, 2> identity{};
    std::int64_t size = 0;
    std::array<std::int64_t, 2> modified{};

    bool operator==(const Stamp&) const = default;
  };

  Stamp stamp_of(int descriptor) const;
  [[noreturn]] void refuse() const;

  std::string path_;
  std::int64_t first_size_ = 0;
  mutable std::mutex mutex_;
  mutable Stamp stamp_;
  mutable unsigned flags_ = 0;  // the superblock's
};

}  // namespace ringlet::io::hdf5
