#include "io/codec/bit_planes.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/codec/bit_planes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ringlet::io::HWY_NAMESPACE {
namespace {

using std::size_t;
using std::uint8_t;

// A column is one byte of every plane, which is 8 elements.

/// Moves the 8 x 8 bit matrix in the bytes from[i * from_step], transposed, to to[i * to_step].
HWY_INLINE void transpose_bits(const uint8_t* from, size_t from_step, uint8_t* to, size_t to_step) {
  std::uint64_t bits = 0;
#pragma GCC unroll 8
  for (size_t i = 0; i < 8; ++i) bits |= std::uint64_t{from[i * from_step]} << (8 * i);
  const auto exchange = [&bits](int distance, std::uint64_t mask) {
    const std::uint64_t differing = (bits ^ (bits >> distance)) & mask;
    bits ^= differing ^ (differing << distance);
  };
  exchange(7, 0x00aa00aa00aa00aa);
  exchange(14, 0x0000cccc0000cccc);
  exchange(28, 0x00000000f0f0f0f0);
#pragma GCC unroll 8
  for (size_t i = 0; i < 8; ++i) to[i * to_step] = static_cast<uint8_t>(bits >> (8 * i));
}

#if HWY_TARGET != HWY_SCALAR

namespace hn = hwy::HWY_NAMESPACE;
using Bytes = hn::ScalableTag<uint8_t>;
using Vector = hn::Vec<Bytes>;
constexpr size_t lanes = hn::MaxLanes(Bytes());

/// Exchanges the bits of `low` outside `mask` with the bits of `high` inside it.
template <int distance>
HWY_INLINE void exchange_bits(Vector& low, Vector& high, uint8_t mask) {
  const Bytes bytes;
  const hn::Repartition<std::uint32_t, Bytes> words;
  const auto inside = hn::BitCast(words, hn::Set(bytes, mask));
  const auto a = hn::BitCast(words, low);
  const auto b = hn::BitCast(words, high);
#if HWY_TARGET <= HWY_AVX3
  // A bitwise choice is one instruction here, and three elsewhere.
  low = hn::BitCast(bytes, hn::IfVecThenElse(inside, a, hn::ShiftLeft<distance>(b)));
  high = hn::BitCast(bytes, hn::IfVecThenElse(inside, hn::ShiftRight<distance>(a), b));
#else
  const auto differing = hn::And(hn::Xor(hn::ShiftRight<distance>(a), b), inside);
  low = hn::BitCast(bytes, hn::Xor(a, hn::ShiftLeft<distance>(differing)));
  high = hn::BitCast(bytes, hn::Xor(b, differing));
#endif
}

/// Loads 8 planes. Byte i of rows[j * step] becomes their byte of element 8i + j.
template <size_t step>
HWY_INLINE void load_rows(const uint8_t* planes, size_t columns, Vector* rows) {
  Vector v[8];
#pragma GCC unroll 8
  for (size_t j = 0; j < 8; ++j) v[j] = hn::LoadU(Bytes(), planes + j * columns);
#pragma GCC unroll 4
  for (size_t j = 0; j < 4; ++j) exchange_bits<4>(v[j], v[j + 4], 0x0f);
#pragma GCC unroll 4
  for (size_t j = 0; j < 4; ++j) exchange_bits<2>(v[j + (j & 2)], v[j + (j & 2) + 2], 0x33);
#pragma GCC unroll 4
  for (size_t j = 0; j < 4; ++j) exchange_bits<1>(v[2 * j], v[2 * j + 1], 0x55);
#pragma GCC unroll 8
  for (size_t j = 0; j < 8; ++j) rows[j * step] = v[j];
}

/// Interleaves the Ts of each pair of rows `distance` apart, within 16-byte blocks.
template <class T, size_t distance, size_t count>
HWY_INLINE void interleave(Vector (&rows)[count]) {
  const hn::Repartition<T, Bytes> units;
#pragma GCC unroll 16
  for (size_t j = 0; j < count; ++j) {
    if ((j & distance) != 0) continue;
    const auto a = hn::BitCast(units, rows[j]);
    const auto b = hn::BitCast(units, rows[j + distance]);
    rows[j] = hn::BitCast(Bytes(), hn::InterleaveLower(units, a, b));
    rows[j + distance] = hn::BitCast(Bytes(), hn::InterleaveUpper(units, a, b));
  }
}

/// Turns `lanes` columns of 8 * size planes into elements of 1 or 2 bytes.
template <size_t size>
HWY_INLINE void merge_narrow(const uint8_t* planes, size_t columns, uint8_t* elements) {
  constexpr size_t count = 8 * size;
  constexpr size_t blocks = lanes / 16;
  Vector rows[count];
  load_rows<size>(planes, columns, rows);
  if constexpr (size == 2) load_rows<size>(planes + 8 * columns, columns, rows + 1);

  // What remains is a byte transpose. Interleaving stays within 16-byte blocks, so two steps
  // before the end the words are dealt out over the blocks, which makes each result contiguous.
  interleave<uint8_t, 1>(rows);
  if constexpr (size == 2) interleave<std::uint16_t, 2>(rows);
  if constexpr (blocks > 1) {
    const hn::Repartition<std::uint32_t, Bytes> words;
    alignas(64) static constexpr std::uint32_t dealt[2][16] = {
        {0, 2, 4, 6, 1, 3, 5, 7}, {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}};
    static_assert(blocks == 1 || blocks == 2 || blocks == 4);
    const auto order = hn::SetTableIndices(words, dealt[blocks / 4]);
#pragma GCC unroll 16
    for (Vector& row : rows) {
      row = hn::BitCast(Bytes(), hn::TableLookupLanes(hn::BitCast(words, row), order));
    }
  }
  interleave<hwy::UnsignedFromSize<2 * size>, 2 * size>(rows);
  interleave<hwy::UnsignedFromSize<4 * size>, 4 * size>(rows);

  // Stores go in address order, which write-combining likes.
#pragma GCC unroll 16
  for (size_t vector = 0; vector < count; ++vector) {
    const size_t block = vector * blocks;
    const size_t early = block % count / 4;
    const size_t late = (block / count * 4 + block % 4) / blocks;
    const auto reversed = [](size_t two_bits) { return two_bits / 2 + two_bits % 2 * 2; };
    const size_t row = reversed(late) * 2 * size + (size == 2 ? reversed(early) : early);
    hn::StoreU(rows[row], Bytes(), elements + vector * lanes);
  }
}

/// Elements of 4 or 8 bytes are put together from their 16-bit parts.
template <size_t size>
HWY_INLINE void merge_wide(const uint8_t* planes, size_t columns, uint8_t* elements) {
  const hn::Repartition<std::uint16_t, Bytes> halves;
  HWY_ALIGN uint8_t parts[size / 2][16 * lanes];
#pragma GCC unroll 1
  for (size_t part = 0; part < size / 2; ++part) {
    merge_narrow<2>(planes + 16 * part * columns, columns, parts[part]);
  }
  for (size_t i = 0; i < 16 * lanes; i += lanes) {
    auto* to = reinterpret_cast<std::uint16_t*>(elements + i * size / 2);
    const auto a = hn::BitCast(halves, hn::Load(Bytes(), parts[0] + i));
    const auto b = hn::BitCast(halves, hn::Load(Bytes(), parts[1] + i));
    if constexpr (size == 4) {
      hn::StoreInterleaved2(a, b, halves, to);
    } else {
      hn::StoreInterleaved4(a, b, hn::BitCast(halves, hn::Load(Bytes(), parts[2] + i)),
                            hn::BitCast(halves, hn::Load(Bytes(), parts[3] + i)), halves, to);
    }
  }
}

template <size_t size>
void merge_vectors(const uint8_t* HWY_RESTRICT planes, size_t columns,
                   uint8_t* HWY_RESTRICT elements) {
  for (size_t next = 0; next < columns; next += lanes) {
    const size_t column = std::min(next, columns - lanes);  // the last step overlaps
    if constexpr (size <= 2) {
      merge_narrow<size>(planes + column, columns, elements + 8 * size * column);
    } else {
      merge_wide<size>(planes + column, columns, elements + 8 * size * column);
    }
  }
}

template <size_t size>
void split_vectors(const uint8_t* HWY_RESTRICT elements, size_t columns,
                   uint8_t* HWY_RESTRICT planes) {
  const Bytes bytes;
  for (size_t next = 0; next < columns; next += lanes / 8) {
    const size_t column = std::min(next, columns - lanes / 8);
    const uint8_t* from = elements + 8 * size * column;
    Vector v[size];
    if constexpr (size == 1) v[0] = hn::LoadU(bytes, from);
    if constexpr (size == 2) hn::LoadInterleaved2(bytes, from, v[0], v[1]);
    if constexpr (size == 4) hn::LoadInterleaved4(bytes, from, v[0], v[1], v[2], v[3]);
#pragma GCC unroll 32
    for (size_t plane = 0; plane < 8 * size; ++plane) {
      const auto bit = hn::Set(bytes, static_cast<uint8_t>(1U << plane % 8));
      uint8_t bits[8];
      hn::StoreMaskBits(bytes, hn::TestBit(v[plane / 8], bit), bits);
      std::memcpy(planes + plane * columns + column, bits, lanes / 8);
    }
  }
}

#endif

void merge(const uint8_t* planes, size_t columns, size_t size, uint8_t* elements) {
#if HWY_TARGET != HWY_SCALAR
  if (columns >= lanes) {
    if (size == 1) return merge_vectors<1>(planes, columns, elements);
    if (size == 2) return merge_vectors<2>(planes, columns, elements);
    if (size == 4) return merge_vectors<4>(planes, columns, elements);
    if (size == 8) return merge_vectors<8>(planes, columns, elements);
  }
#endif
  for (size_t column = 0; column < columns; ++column) {
    for (size_t byte = 0; byte < size; ++byte) {
      transpose_bits(planes + 8 * byte * columns + column, columns,
                     elements + 8 * size * column + byte, size);
    }
  }
}

void split(const uint8_t* elements, size_t columns, size_t size, uint8_t* planes) {
#if HWY_TARGET != HWY_SCALAR
  if (columns >= lanes / 8) {
    if (size == 1) return split_vectors<1>(elements, columns, planes);
    if (size == 2) return split_vectors<2>(elements, columns, planes);
    if (size == 4) return split_vectors<4>(elements, columns, planes);
  }
#endif
  for (size_t column = 0; column < columns; ++column) {
    for (size_t byte = 0; byte < size; ++byte) {
      transpose_bits(elements + 8 * size * column + byte, size,
                     planes + 8 * byte * columns + column, columns);
    }
  }
}

}  // namespace
}  // namespace ringlet::io::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringlet::io {

HWY_EXPORT(merge);
HWY_EXPORT(split);

void split_bit_planes(const std::byte* elements, std::size_t count, std::size_t element_size,
                      std::byte* planes) {
  const auto kernel = HWY_DYNAMIC_DISPATCH(split);
  kernel(reinterpret_cast<const std::uint8_t*>(elements), count / 8, element_size,
         reinterpret_cast<std::uint8_t*>(planes));
}

void merge_bit_planes(const std::byte* planes, std::size_t count, std::size_t element_size,
                      std::byte* elements) {
  const auto kernel = HWY_DYNAMIC_DISPATCH(merge);
  kernel(reinterpret_cast<const std::uint8_t*>(planes), count / 8, element_size,
         reinterpret_cast<std::uint8_t*>(elements));
}

}  // namespace ringlet::io
#endif
