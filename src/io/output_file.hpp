#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace ringlet::io {

/// A file that appears under its name only once it is whole. The content is staged in a hidden
/// file beside the target, which is removed unless commit() is reached. Failures are FileError.
///
/// A symbolic link is written through. A FIFO, a device or /dev/stdout needs no `overwrite` and
/// is never replaced: commit() copies the content into it.
class OutputFile {
 public:
  /// Refuses a path that cannot be written, or that exists unless `overwrite` is set.
  OutputFile(std::string path, bool overwrite);
  /// Replaces a file only if `check`, given its path, does not throw: now, and again in commit().
  OutputFile(std::string path, std::function<void(const std::string&)> check);
  OutputFile(OutputFile&& other) noexcept;
  OutputFile& operator=(OutputFile&& other) noexcept;
  ~OutputFile();

  const std::string& path() const { return path_; }

  /// The staged file, at first empty, for libraries that open files by name.
  const std::string& temporary_path() const { return temporary_; }

  /// Appends `content`, unbuffered. Also allowed after close().
  void write(std::string_view content);

  /// Releases the descriptor without publishing, so that thousands of files can wait together.
  void close();

  /// Waits until the staged content is on the disk, so that commit() survives a power cut whole.
  void sync();

  /// Gives the content its name. Without `overwrite`, a file that has appeared since is kept.
  void commit();

 private:
  void discard() noexcept;
  void rename_to_target() const;
  void copy_to_stream() const;

  std::string path_;
  std::string target_;  // path_ with its links followed; empty for a stream
  std::string temporary_;
  std::function<void(const std::string&)> check_;
  int descriptor_ = -1;
  bool overwrite_ = false;
  bool failed_ = false;
};

/// The name of one file of a sequence: "x.png" and 7 give "x_0007.png". The names sort
/// in order up to the number `largest`.
std::string numbered_path(const std::string& path, std::size_t number, std::size_t largest = 0);

/// "." for a bare name.
std::filesystem::path folder_of(const std::filesystem::path& path);

}  // namespace ringlet::io
