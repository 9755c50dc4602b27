#include "core/uncached_copy.hpp"

#include <algorithm>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace ringlet {
inline namespace core {

void copy_uncached(std::span<const std::byte> from, std::byte* to) {
  std::size_t done = 0;
#ifdef __SSE2__
  for (; done + sizeof(__m128i) <= from.size(); done += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from.data() + done)));
  }
  _mm_sfence();
#endif
  std::ranges::copy(from.subspan(done), to + done);
}

}  // namespace core
}  // namespace ringlet
