#include "compute/vendor.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <charconv>
#include <memory>

namespace ringlet::compute::detail {
namespace {

/// Such as "body:2", for a line of `source` counted from 1.
std::string marked_line(std::string_view source, std::size_t wanted) {
  constexpr std::string_view labelled = "#line 1 \"";
  std::string_view label = "<kernel>";
  std::size_t marked = 0;
  for (std::size_t line = 1; line < wanted && !source.empty(); ++line) {
    const std::string_view text = source.substr(0, source.find('\n'));
    if (text.starts_with(labelled)) {
      label = text.substr(labelled.size(), text.size() - labelled.size() - 1);
    }
    if (text.starts_with(labelled) || text == "#line 1") marked = line;
    source.remove_prefix(std::min(text.size() + 1, source.size()));
  }
  return fmt::format("{}:{}", label, wanted - marked);
}

bool is_rusticl(const Device& device) {
  return device.platform == "rusticl";
}

}  // namespace

bool is_pocl(const Device& device) {
  return device.platform == "Portable Computing Language";
}

bool cuts_loops_short(const Device& device) {
  return device.name.starts_with("llvmpipe");
}

bool mistakes_padding(const Device& device) {
  return is_rusticl(device);
}

std::size_t usable_local_memory(const Device& device) {
  return device.local_memory / (is_rusticl(device) ? 2 : 1);
}

bool takes_ptx(const Device& device) {
  constexpr cl_device_info compute_capability_major = 0x4000;
  cl_uint major = 0;
  // PoCL and Mesa can drive these GPUs too, but take no PTX.
  return device.platform == "NVIDIA CUDA" &&
         clGetDeviceInfo(device.handle, compute_capability_major, sizeof(major), &major, nullptr) ==
             CL_SUCCESS &&
         major >= 7;
}

void prefer_huge_pages(const Queue& queue, const Buffer<std::byte>& buffer) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  std::size_t bytes = buffer.size();
  if (!is_pocl(queue.device()) || !queue.device().unified_memory || bytes < 2 * huge_page) return;
  void* mapped = clEnqueueMapBuffer(queue.handle(), buffer.handle(), CL_TRUE, CL_MAP_READ, 0, bytes,
                                    0, nullptr, nullptr, nullptr);
  // Only a hint, so a refusal changes nothing.
  if (mapped == nullptr) return;
  void* start = mapped;
  if (std::align(huge_page, huge_page, start, bytes) != nullptr) {
    madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  }
  clEnqueueUnmapMemObject(queue.handle(), buffer.handle(), mapped, 0, nullptr, nullptr);
}

std::string with_marked_lines(std::string log, std::string_view source) {
  constexpr std::string_view place = "<kernel>:";
  for (std::size_t at = log.find(place); at != std::string::npos; at = log.find(place, at + 1)) {
    std::size_t line = 0;
    const char* start = log.data() + at;
    const char* end = std::from_chars(start + place.size(), log.data() + log.size(), line).ptr;
    if (line > 0) log.replace(at, static_cast<std::size_t>(end - start), marked_line(source, line));
  }
  return log;
}

}  // namespace ringlet::compute::detail
