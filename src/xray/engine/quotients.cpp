#include "xray/engine/quotients.hpp"

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"
#include "xray/engine/error_models.hpp"
#include "xray/engine/pattern_data.hpp"

namespace ringlet::xray {
namespace {

// Narrow sums are widened so many at a time, in L1 cache.
constexpr std::size_t piece_bins = 1024;
constexpr std::size_t task_bins = 32 * piece_bins;

template <class Real>
void divide_piece(const PatternData& data, std::size_t frame, Quotient quotient, double empty,
                  std::size_t first, std::size_t count, Real* out) {
  std::array<std::array<double, piece_bins>, 4> room;
  const auto sums = [&](Sum which, double* wide) -> const double* {
    if (!data.narrow) return &data.sum(frame, which)[first];
    data.narrow->frames[frame].widen(which, first, {wide, count});
    return wide;
  };
  const bool is_spread = quotient == Quotient::standard_deviation;
  const double* above =
      sums(quotient == Quotient::intensity ? Sum::signal : Sum::variance, room[0].data());
  const double* below =
      sums(is_spread ? Sum::normalization_squared : Sum::normalization, room[1].data());
  const auto store = [&](auto function) {
    for (std::size_t bin = 0; bin < count; ++bin) {
      const double value = function(above[bin], below[bin]);
      out[first + bin] = static_cast<Real>(below[bin] == 0 ? empty : value);
    }
  };
  if (quotient == Quotient::intensity) return store([](double s, double n) { return s / n; });
  const auto spread = [](double v, double n2) { return std::sqrt(v / n2); };
  const auto sigma = [](double v, double n) { return std::sqrt(v) / std::abs(n); };
  is_spread ? store(spread) : store(sigma);
  if (!has_bin_floor(data.errors)) return;

  const auto may_be_floored = [&](std::size_t bin) { return above[bin] < 1 && below[bin] != 0; };
  std::size_t bin = 0;
  while (bin < count && !may_be_floored(bin)) ++bin;
  if (bin == count) return;
  const double* plain = is_spread ? sums(Sum::normalization, room[2].data()) : below;
  const double* squared = is_spread ? below : sums(Sum::normalization_squared, room[2].data());
  const double* pixels = sums(Sum::count, room[3].data());
  for (; bin < count; ++bin) {
    if (!may_be_floored(bin)) continue;
    const double one = weight_of_one_count(plain[bin], squared[bin], pixels[bin]);
    if (above[bin] >= one * one) continue;
    out[first + bin] =
        static_cast<Real>(one / (is_spread ? std::sqrt(below[bin]) : std::abs(below[bin])));
  }
}

}  // namespace

template <class Real>
void divide(const Patterns& patterns, std::size_t frame, Quotient quotient, Real* out,
            double empty) {
  const std::size_t bins = patterns.bin_count();
  const auto task = [&](std::size_t index) {
    const std::size_t end = std::min(bins, (index + 1) * task_bins);
    for (std::size_t first = index * task_bins; first < end; first += piece_bins) {
      divide_piece(PatternData::as_stored(patterns), frame, quotient, empty, first,
                   std::min(piece_bins, end - first), out);
    }
  };
  bins <= task_bins ? task(0) : parallel_for(divide_up(bins, task_bins), task);
}

template void divide(const Patterns&, std::size_t, Quotient, float*, double);
template void divide(const Patterns&, std::size_t, Quotient, double*, double);

}  // namespace ringlet::xray
