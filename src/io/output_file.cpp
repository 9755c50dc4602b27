#include "io/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include "io/numbered_files.hpp"
#include "ringlet/core/error.hpp"

namespace ringlet::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* already_exists = "already exists; pass --overwrite to replace it";

FileError write_error(const std::string& path, int code) {
  return {path, "cannot write: " + std::generic_category().message(code)};
}

// Where `path` leads, or nothing if it leads through /proc: /dev/stdout stands for an open
// descriptor even when the shell has pointed that at a regular file.
fs::path follow_links(const std::string& path) {
  constexpr int most_links = 40;
  fs::path target = path;
  std::error_code error;
  for (int hop = 0; fs::is_symlink(target, error); ++hop) {
    if (hop == most_links) throw write_error(path, ELOOP);
    const fs::path folder = folder_of(target);
    if (fs::canonical(folder, error).string().starts_with("/proc/")) return {};
    target = folder / fs::read_symlink(target, error);
  }
  return target;
}

// Returns 0 or the error code.
int write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(descriptor, content.data(), content.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) content.remove_prefix(static_cast<std::size_t>(written));
  }
  return 0;
}

// Returns 0 or the error code. Network file systems lack the first way, FAT the second too.
int rename_without_replacing(const char* from, const char* to) {
  if (::renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return 0;
  if (errno == EEXIST) return EEXIST;
  if (::link(from, to) == 0) {
    ::unlink(from);
    return 0;
  }
  if (::access(to, F_OK) == 0) return EEXIST;
  return std::rename(from, to) == 0 ? 0 : errno;
}

}  // namespace

OutputFile::OutputFile(std::string path, bool overwrite)
    : path_(std::move(path)), overwrite_(overwrite) {
  if (path_.empty()) throw ArgumentError("the name of the output file is empty");
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (error == std::errc::filename_too_long) throw write_error(path_, ENAMETOOLONG);
  if (fs::is_directory(status) || path_.ends_with('/')) {
    throw FileError(path_, "names a folder; give the name of a file to write");
  }
  if (fs::is_block_file(status) || fs::is_socket(status)) {
    throw FileError(path_, "is a disk or a socket; give the name of a file to write");
  }
  if (!fs::is_other(status)) target_ = follow_links(path_);
  if (!target_.empty() && fs::exists(status) && !overwrite) throw FileError(path_, already_exists);

  const fs::path folder = target_.empty() ? fs::temp_directory_path(error) : folder_of(target_);
  const mode_t mode = target_.empty() ? 0600 : 0666;
  do {
    temporary_ = folder / staged_name(fs::path(path_).filename());
    descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ >= 0) return;
  if (errno != ENOENT && errno != ENOTDIR) throw write_error(path_, errno);
  throw FileError(path_, fmt::format("there is no folder {}; create it first", folder.string()));
}

OutputFile::OutputFile(std::string path, std::function<void(const std::string&)> check)
    : OutputFile(std::move(path), true) {
  check_ = std::move(check);
  if (!target_.empty()) check_(path_);
}

OutputFile::OutputFile(OutputFile&& other) noexcept {
  *this = std::move(other);
}

OutputFile& OutputFile::operator=(OutputFile&& other) noexcept {
  if (this == &other) return *this;
  discard();
  path_ = std::move(other.path_);
  target_ = std::move(other.target_);
  temporary_ = std::exchange(other.temporary_, {});
  check_ = std::move(other.check_);
  descriptor_ = std::exchange(other.descriptor_, -1);
  overwrite_ = other.overwrite_;
  failed_ = other.failed_;
  return *this;
}

OutputFile::~OutputFile() {
  discard();
}

void OutputFile::write(std::string_view content) {
  if (descriptor_ < 0) descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  const int code = descriptor_ < 0 ? errno : write_all(descriptor_, content);
  if (code == 0) return;
  failed_ = true;
  throw write_error(path_, code);
}

void OutputFile::close() {
  // Network file systems and quotas report a full disk only here.
  if (descriptor_ < 0 || ::close(std::exchange(descriptor_, -1)) == 0) return;
  failed_ = true;
  throw write_error(path_, errno);
}

void OutputFile::sync() {
  write({});
  if (::fsync(descriptor_) == 0) return;
  failed_ = true;
  throw write_error(path_, errno);
}

void OutputFile::commit() {
  close();
  if (failed_) throw FileError(path_, "is incomplete after a failed write");
  if (temporary_.empty()) return;
  if (target_.empty()) {
    copy_to_stream();
    discard();
  } else {
    rename_to_target();
    temporary_.clear();
  }
}

void OutputFile::discard() noexcept {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
  temporary_.clear();
}

void OutputFile::rename_to_target() const {
  if (!overwrite_ || check_) {
    const int code = rename_without_replacing(temporary_.c_str(), target_.c_str());
    if (code == 0) return;
    if (code != EEXIST) throw write_error(path_, code);
    if (!check_) throw FileError(path_, already_exists);
    check_(path_);
  }
  struct stat old {};
  if (::stat(target_.c_str(), &old) == 0) {
    if (!S_ISREG(old.st_mode)) throw FileError(path_, "is no longer a regular file");
    ::chmod(temporary_.c_str(), old.st_mode & 0777U);
  }
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) throw write_error(path_, errno);
}

void OutputFile::copy_to_stream() const {
  std::ifstream staged(temporary_, std::ios::binary);
  const int stream = ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
  if (stream < 0) throw write_error(path_, errno);
  std::array<char, 65536> block{};
  int code = 0;
  while (code == 0 && staged) {
    staged.read(block.data(), block.size());
    code = write_all(stream, {block.data(), static_cast<std::size_t>(staged.gcount())});
  }
  ::close(stream);
  if (code != 0 || !staged.eof()) throw write_error(path_, code != 0 ? code : EIO);
}

std::string numbered_path(const std::string& path, std::size_t number, std::size_t largest) {
  const std::string extension = fs::path(path).extension().string();
  return fmt::format("{}_{:0{}}{}", path.substr(0, path.size() - extension.size()), number,
                     std::max<std::size_t>(std::to_string(largest).size(), 4), extension);
}

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : fs::path(".");
}

}  // namespace ringlet::io
