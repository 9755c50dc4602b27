#include "io/formats/ge_pixel_type.hpp"

#include <cmath>
#include <cstdint>

#include "io/formats/image_reader.hpp"

namespace ringlet::io {
namespace {

// Counts of the words that are not 0.
struct WordHalves {
  double words = 0;
  double small_high = 0;  // as in an integer, of either sign
  double float_high = 0;
  double float_low = 0;
  double low_excess = 0;  // those with a far larger low half, less those with a far larger high one

  void add(std::uint32_t word) {
    if (word == 0) return;
    const int low = static_cast<std::uint16_t>(word);
    const int high = static_cast<std::uint16_t>(word >> 16U);
    // The upper half of a float from 2^-20 to 2^32.
    const auto starts_float = [](int half) {
      return half % 0x8000 >= 0x3580 && half % 0x8000 < 0x4f80;
    };
    words += 1;
    small_high += low > 16 * std::abs(static_cast<std::int16_t>(high)) && low != high ? 1 : 0;
    float_high += starts_float(high) ? 1 : 0;
    float_low += starts_float(low) ? 1 : 0;
    low_excess += (low > 2 * high ? 1 : 0) - (high > 2 * low ? 1 : 0);
  }
};

}  // namespace

std::optional<DType> guess_ge_pixel_type(const Content& content, std::size_t offset) {
  constexpr std::size_t run = 1024;
  constexpr double enough = 16;
  const std::size_t runs = (content.size() - offset) / (4 * run);
  WordHalves seen;
  // A sample of the whole file, or all of it for as long as it is nearly empty.
  for (const std::size_t step : {runs / 32 | 1U, std::size_t{1}}) {
    seen = {};
    for (std::size_t i = step / 2; i < runs && (step > 1 || seen.words < run); i += step) {
      for (const std::uint32_t word : read_words(content, offset + 4 * run * i, run, false)) {
        seen.add(word);
      }
    }
    if (seen.words >= run) break;
  }
  if (seen.words >= enough && seen.small_high >= 0.9 * seen.words) return DType::int32;
  if (seen.words >= enough && seen.float_high >= 0.99 * seen.words &&
      seen.float_low < seen.words / 2) {
    return DType::float32;
  }
  // Neighbouring 16-bit pixels are alike.
  if (seen.words > 0 && seen.small_high == seen.words) return {};
  if (std::abs(seen.low_excess) > 0.2 * seen.words + 3 * std::sqrt(seen.words)) return {};
  return DType::uint16;
}

}  // namespace ringlet::io
