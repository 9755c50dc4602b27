// Robust averages, by narrowing a window of values for each bin. The engines only sum through it,
// so nothing is sorted and both share all of this.

#include "xray/engine/sieve.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "core/parallel.hpp"
#include "ringlet/core/error.hpp"

namespace ringlet::xray {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The sums of some of a bin's pixels. x is counted from `centre`.
struct Sums {
  double mean() const { return normalization == 0 ? 0 : signal / normalization; }
  double spread() const { return spread_about(mean()); }
  double spread_about(double x) const {
    const double shift = x - centre;
    return std::max(second - 2 * shift * first + shift * shift * squared, 0.0);
  }

  double signal, variance, normalization, squared, count, first, second;
  double centre;
};

/// One bin of one frame.
struct Cell {
  std::size_t bin;
  std::size_t frame;
  std::size_t index;  ///< among all cells
};

class Passes {
 public:
  Passes(const Sieve& sieve, PatternData& result)
      : sieve_(sieve),
        result_(result),
        bins_(result.bins->size()),
        windows_(bins_ * window_count * sieve.width),
        sums_(bins_ * sieved_count * sieve.width) {
    std::ranges::fill(windows_, 0);
  }

  std::size_t cells() const { return bins_ * sieve_.frames; }
  bool is_single() const { return sieve_.real == DType::float32; }

  template <class Visit>
  void for_each_cell(const Visit& visit) const {
    const std::size_t step = divide_up(4096, sieve_.frames);
    parallel_for(divide_up(bins_, step), [&](std::size_t task) {
      for (std::size_t bin = task * step; bin < std::min(bins_, (task + 1) * step); ++bin) {
        for (std::size_t frame = 0; frame < sieve_.frames; ++frame)
          visit(Cell{bin, frame, bin * sieve_.frames + frame});
      }
    });
  }

  void aim(const Cell& cell, const Range& window, double centre) {
    double* at = &windows_[cell.bin * window_count * sieve_.width + cell.frame];
    at[0] = window.low;
    at[sieve_.width] = window.high;
    at[2 * sieve_.width] = is_single() ? static_cast<float>(centre) : centre;
  }

  void run() { sieve_.sum(windows_, sums_); }

  Sums found(const Cell& cell) const {
    const auto at = [&](std::size_t k) {
      return sums_[(cell.bin * sieved_count + k) * sieve_.width + cell.frame];
    };
    return {
        at(0), at(1), at(2), at(3),
        at(4), at(5), at(6), windows_[(cell.bin * window_count + 2) * sieve_.width + cell.frame]};
  }

  double& stored(const Cell& cell, Sum which) const {
    return result_.sum(sieve_.first + cell.frame, which)[cell.bin];
  }
  double stored_mean(const Cell& cell) const {
    return Sums{stored(cell, Sum::signal), 0, stored(cell, Sum::normalization)}.mean();
  }

  /// `spread` is the azimuthal variance.
  void store(const Cell& cell, const Sums& sums, double spread) const {
    stored(cell, Sum::signal) = sums.signal;
    stored(cell, Sum::variance) = result_.errors == ErrorModel::azimuthal ? spread : sums.variance;
    stored(cell, Sum::normalization) = sums.normalization;
    stored(cell, Sum::normalization_squared) = sums.squared;
    stored(cell, Sum::count) = sums.count;
  }

 private:
  const Sieve& sieve_;
  PatternData& result_;
  std::size_t bins_;
  HostArray<double> windows_;
  HostArray<double> sums_;
};

struct Clipping {
  Sums kept;
  Range window{-infinity, infinity};
  Range trial = window;
  std::size_t rounds = 0;
  bool by_spread = true;  ///< in the round on trial
  bool is_settled = false;
};

void clip(const SigmaClip& options, ErrorModel errors, Passes& passes) {
  const bool trusts_variance = errors == ErrorModel::poisson || errors == ErrorModel::counts ||
                               errors == ErrorModel::floored || errors == ErrorModel::variance;
  // Equal values must not be dropped for the rounding of their mean.
  const double least_width = passes.is_single() ? 2e-6 : 1e-14;
  std::vector<Clipping> cells(passes.cells());
  const auto try_round = [&](const Cell& cell, bool by_spread) {
    Clipping& state = cells[cell.index];
    const Sums& kept = state.kept;
    const double chauvenet =
        std::sqrt(2 * std::log(std::max(kept.count, 3.0) / std::sqrt(2 * std::numbers::pi)));
    const double deviation = std::sqrt((by_spread ? kept.spread() : kept.variance) / kept.squared);
    const double mean = kept.mean();
    const double width =
        std::max(std::max(options.threshold, chauvenet) * deviation, least_width * std::abs(mean));
    state.by_spread = by_spread;
    state.trial = {std::max(state.window.low, mean - width),
                   std::min(state.window.high, mean + width)};
    passes.aim(cell, state.trial, mean);
  };

  passes.for_each_cell([&](const Cell& cell) {
    passes.aim(cell, {-infinity, infinity}, passes.stored_mean(cell));
  });
  for (std::atomic<bool> is_open = true; is_open.exchange(false);) {
    passes.run();
    passes.for_each_cell([&](const Cell& cell) {
      Clipping& state = cells[cell.index];
      if (state.is_settled) return;
      const Sums found = passes.found(cell);
      // A hot pixel can drag the mean away from all others, by more than their counting errors.
      const bool is_dragged = !state.by_spread && found.count < state.kept.count / 2;
      if (!is_dragged) {
        const bool is_unchanged = state.rounds > 0 && found.count == state.kept.count;
        state.is_settled =
            is_unchanged || state.rounds++ == options.rounds || found.normalization == 0;
        state.kept = found;
        state.window = state.trial;
      }
      if (state.is_settled) {
        passes.aim(cell, {infinity, -infinity}, 0);  // An engine may skip an empty window.
        return passes.store(cell, found, found.spread());
      }
      try_round(cell, is_dragged || !trusts_variance);
      if (!is_open.load(std::memory_order_relaxed)) is_open = true;
    });
  }
}

/// The floats of one precision, numbered in their order.
class Ladder {
 public:
  explicit Ladder(bool is_single) : is_single_(is_single) {}

  std::int64_t top() const { return is_single_ ? 0x7f7fffff : 0x7fefffffffffffff; }
  int bits() const { return is_single_ ? 32 : 64; }

  /// No rung is a denormal, which some devices take for 0.
  double operator[](std::int64_t rung) const {
    const double size = is_single_ ? std::bit_cast<float>(static_cast<std::int32_t>(std::abs(rung)))
                                   : std::bit_cast<double>(std::abs(rung));
    const double least =
        is_single_ ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
    return rung == 0 ? 0 : std::copysign(std::max(size, least), static_cast<double>(rung));
  }

 private:
  bool is_single_;
};

/// The pixels of one value, at which the sum of c n from below reaches a quantile.
struct Boundary {
  std::int64_t rung;
  double below;  ///< That sum for all smaller values.
  Sums own;
};

std::vector<Boundary> find_boundaries(double quantile, const Ladder& ladder, Passes& passes) {
  std::vector<Boundary> found(passes.cells(), {ladder.top()});
  std::vector<std::int64_t> too_low(passes.cells(), -ladder.top());
  std::vector<double> totals(passes.cells());
  const auto middle = [&](const Cell& cell) {
    return std::midpoint(found[cell.index].rung, too_low[cell.index]);
  };
  // The sieve's own total rounds as its parts do, so that the quantile 1 is the greatest value.
  passes.for_each_cell([&](const Cell& cell) { passes.aim(cell, {-infinity, infinity}, 0); });
  for (int pass = 0; pass <= ladder.bits(); ++pass) {
    passes.run();
    passes.for_each_cell([&](const Cell& cell) {
      const double sum = std::abs(passes.found(cell).normalization);
      Boundary& boundary = found[cell.index];
      if (pass == 0) {
        totals[cell.index] = sum;
      } else if (sum > 0 && sum >= quantile * totals[cell.index]) {
        boundary.rung = middle(cell);
      } else {
        too_low[cell.index] = middle(cell);
        boundary.below = sum;
      }
      const double value = ladder[pass < ladder.bits() ? middle(cell) : boundary.rung];
      passes.aim(cell, {pass < ladder.bits() ? -infinity : value, value},
                 pass < ladder.bits() ? 0 : value);
    });
  }
  passes.run();
  passes.for_each_cell([&](const Cell& cell) { found[cell.index].own = passes.found(cell); });
  return found;
}

/// How much of a boundary's pixels lies within [from, to] of the sum from below. Only whole pixels
/// count, so a single one is in or out.
double share_within(const Boundary& boundary, double from, double to) {
  const double length = std::abs(boundary.own.normalization);
  if (length == 0) return 0;
  const double inside = std::min(boundary.below + length, to) - std::max(boundary.below, from);
  const double pixels = std::max(std::round(length * length / boundary.own.squared), 1.0);
  return std::clamp(std::floor(inside / length * pixels + 1e-3) / pixels, 0.0, 1.0);
}

void select(const Quantiles& options, Passes& passes) {
  const Ladder ladder(passes.is_single());
  const std::vector<Boundary> lower = find_boundaries(options.low, ladder, passes);
  if (options.low == options.high) {
    return passes.for_each_cell(
        [&](const Cell& cell) { passes.store(cell, lower[cell.index].own, 0); });
  }
  const std::vector<Boundary> upper = find_boundaries(options.high, ladder, passes);
  passes.for_each_cell([&](const Cell& cell) {
    const Boundary& low = lower[cell.index];
    const Range between{ladder[std::min(low.rung + 1, ladder.top())],
                        ladder[upper[cell.index].rung - 1]};
    passes.aim(cell, between, low.own.centre);
  });
  passes.run();
  passes.for_each_cell([&](const Cell& cell) {
    const Boundary& low = lower[cell.index];
    const Boundary& high = upper[cell.index];
    if (low.rung == high.rung) return passes.store(cell, low.own, 0);
    const double total = std::abs(passes.stored(cell, Sum::normalization));
    const std::array parts{std::pair(passes.found(cell), 1.0),
                           std::pair(low.own, share_within(low, options.low * total, infinity)),
                           std::pair(high.own, share_within(high, 0, options.high * total))};
    Sums kept{};
    for (const auto& [part, share] : parts) {
      for (const auto sum :
           {&Sums::signal, &Sums::variance, &Sums::normalization, &Sums::squared, &Sums::count})
        kept.*sum += share * part.*sum;
    }
    double spread = 0;
    for (const auto& [part, share] : parts)
      spread += share > 0 ? share * part.spread_about(kept.mean()) : 0;
    passes.store(cell, kept, spread);
  });
}

}  // namespace

void validate(const Average& average) {
  if (const auto* clipping = std::get_if<SigmaClip>(&average)) {
    if (clipping->threshold >= 0 && std::isfinite(clipping->threshold)) return;
    throw ArgumentError(fmt::format("the threshold of sigma clipping must be 0 or more, not {}",
                                    clipping->threshold));
  }
  const auto* range = std::get_if<Quantiles>(&average);
  if (range == nullptr || (range->low >= 0 && range->low <= range->high && range->high <= 1))
    return;
  throw ArgumentError(fmt::format("quantiles must rise within 0 to 1, and cannot be {} and {}",
                                  range->low, range->high));
}

void require_spread(ErrorModel errors, const Average& average) {
  const auto* range = std::get_if<Quantiles>(&average);
  if (errors != ErrorModel::azimuthal || range == nullptr || range->low < range->high) return;
  throw ArgumentError(
      "a median keeps pixels of one value, so its azimuthal errors would be 0; take a range of "
      "quantiles, or other errors");
}

void require_covariable(ErrorModel errors, const Average& average) {
  if (errors != ErrorModel::none && errors != ErrorModel::azimuthal &&
      std::holds_alternative<Mean>(average))
    return;
  throw ArgumentError(
      "covariances need errors from counts or a supplied variance, and a plain mean");
}

void sift(const Average& average, const Sieve& sieve, PatternData& result) {
  Passes passes(sieve, result);
  if (const auto* clipping = std::get_if<SigmaClip>(&average))
    clip(*clipping, result.errors, passes);
  if (const auto* quantiles = std::get_if<Quantiles>(&average)) select(*quantiles, passes);
}

}  // namespace ringlet::xray
