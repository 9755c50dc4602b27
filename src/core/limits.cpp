#include "core/limits.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "ringlet/core/error.hpp"

namespace ringlet::limits {
namespace {

// A group without a limit has no such file, or the word "max" in it.
std::size_t limit_in(const std::string& path) {
  std::size_t bytes = 0;
  return std::ifstream(path) >> bytes ? bytes : SIZE_MAX;
}

}  // namespace

std::size_t expanded_bytes(std::uint64_t stored) {
  return std::max(unquestioned_bytes, std::min(stored, SIZE_MAX / 4 / expansion) * expansion);
}

// A growing buffer needs up to three times its content.
std::size_t unpacked_bytes() {
  return usable_memory() / 4;
}

std::size_t plan_weights() {
  return std::min(std::size_t{1} << 30U, usable_memory() / 8);
}

std::size_t memory_of_groups(const std::string& membership, const std::string& root) {
  std::size_t least = SIZE_MAX;
  std::ifstream lines(membership);
  for (std::string line; std::getline(lines, line);) {
    const bool unified = line.starts_with("0::/");
    if (!unified && line.find(":memory:/") == std::string::npos) continue;
    for (std::string group = line.substr(line.find('/')) + '/'; !group.empty();) {
      group.resize(group.rfind('/'));
      least = std::min(
          least, limit_in(unified ? fmt::format("{}{}/memory.max", root, group)
                                  : fmt::format("{}/memory{}/memory.limit_in_bytes", root, group)));
    }
  }
  return least;
}

std::size_t usable_memory() {
  static const std::size_t lasting =
      std::min(static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)),
               memory_of_groups("/proc/self/cgroup", "/sys/fs/cgroup"));
  std::size_t least = lasting;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) == 0) least = std::min<std::size_t>(least, limit.rlim_cur);
  }
  return least;
}

void require_plausible(const std::string& path, std::string_view what, double bytes,
                       std::uint64_t stored) {
  if (bytes <= static_cast<double>(expanded_bytes(stored))) return;
  throw FileError(path, fmt::format("{} would take more than {} MiB, the limit for {} stored "
                                    "bytes; if it is not damaged, store it uncompressed",
                                    what, expanded_bytes(stored) / mebibyte, stored));
}

void require_unpackable(const std::string& path, std::string_view what, double bytes,
                        std::uint64_t stored) {
  require_plausible(path, what, bytes, stored);
  if (bytes <= static_cast<double>(unpacked_bytes())) return;
  throw FileError(path, fmt::format("{} would take more than {} MiB, the limit of a quarter of the "
                                    "memory; store it uncompressed",
                                    what, unpacked_bytes() / mebibyte));
}

bool is_frame(Shape shape) {
  return shape.rows <= frame_pixels && shape.columns <= frame_pixels &&
         shape.size() <= frame_pixels;
}

void require_frame(const std::string& path, Shape shape, DType dtype, std::uint64_t stored) {
  if (!is_frame(shape)) {
    throw FileError(path, fmt::format("has frames of {} pixels, and the limit is {} in all",
                                      to_string(shape), frame_pixels));
  }
  // Whatever its type, a pixel becomes a float.
  const std::size_t bytes = shape.size() * std::max(size_of(dtype), sizeof(float));
  if (bytes <= unquestioned_bytes) return;
  require_plausible(path, "a frame of " + to_string(shape), static_cast<double>(bytes), stored);
}

bool is_too_deep(std::string_view json) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char letter = json[at];
    if (letter == '"') in_string = !in_string;
    if (in_string) {
      if (letter == '\\') ++at;
    } else if (letter == '[' || letter == '{') {
      if (++depth > json_nesting) return true;
    } else if ((letter == ']' || letter == '}') && depth > 0) {
      --depth;
    }
  }
  return false;
}

}  // namespace ringlet::limits
