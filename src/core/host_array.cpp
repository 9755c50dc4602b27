#include "core/host_array.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>

#include "ringlet/core/error.hpp"

namespace ringlet {
inline namespace core {

void* allocate_host(std::size_t bytes) {
  constexpr std::size_t cache_line = 64;
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const bool huge = bytes >= huge_page;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? huge_page : cache_line, std::max(bytes, cache_line)) != 0) {
    throw Error(fmt::format("out of memory: could not allocate {} bytes", bytes));
  }
#ifdef MADV_HUGEPAGE
  // Only a hint, so a refusal changes nothing.
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

}  // namespace core
}  // namespace ringlet
