// Splitters that work on the weights of others.

#include <cmath>

#include "core/pool.hpp"
#include "xray/plan/splitter.hpp"

namespace ringlet::xray {
namespace {

using Entries = std::span<const TileWeights::Entry>;

class ProductSplitter final : public Splitter {
 public:
  ProductSplitter(std::unique_ptr<Splitter> along, std::unique_ptr<Splitter> across,
                  const Bins& rows)
      : along_(std::move(along)), across_(std::move(across)), rows_(rows) {}

  Range extent(const Tile& tile) const override { return along_->extent(tile); }

  void split(const Tile& tile, const Bins& bins, TileWeights& weights) const override {
    scratch_.with([&](std::array<TileWeights, 2>& factors) {
      for (TileWeights& factor : factors) factor.clear();
      along_->split(tile, bins, factors[0]);
      across_->split(tile, rows_, factors[1]);
      const Entries rows = factors[1].entries();
      auto row = rows.begin();
      factors[0].for_each_pixel([&](Entries columns) {
        weights.start_pixel(columns.front().pixel);
        for (; row != rows.end() && row->pixel <= columns.front().pixel; ++row) {
          if (row->pixel < columns.front().pixel) continue;
          for (const TileWeights::Entry& column : columns) {
            weights.add(row->bin * bins.size() + column.bin, double{row->weight} * column.weight);
          }
        }
      });
    });
  }

 private:
  std::unique_ptr<Splitter> along_;
  std::unique_ptr<Splitter> across_;
  const Bins& rows_;
  mutable Pool<std::array<TileWeights, 2>> scratch_;
};

/// Calls `visit(first, lag, second)` once for each pair of a pixel's weights. The lag is taken the
/// shorter way round, since the ends of an axis of azimuths meet.
template <class Visit>
void for_each_pair(Entries entries, std::size_t bins, const Visit& visit) {
  for (const TileWeights::Entry& first : entries) {
    for (const TileWeights::Entry& second : entries) {
      const std::size_t lag = (second.bin + bins - first.bin) % bins;
      if (lag > 0 && (2 * lag < bins || (2 * lag == bins && first.bin < second.bin)))
        visit(first, lag, second);
    }
  }
}

class CovarianceSplitter final : public Splitter {
 public:
  explicit CovarianceSplitter(std::unique_ptr<Splitter> plain) : plain_(std::move(plain)) {}

  Range extent(const Tile& tile) const override { return plain_->extent(tile); }

  void split(const Tile& tile, const Bins& bins, TileWeights& weights) const override {
    plain_->split(tile, bins, weights);
    const TileWeights plain = weights;
    plain.for_each_pixel([&](Entries entries) {
      weights.start_pixel(entries.front().pixel);
      for_each_pair(entries, bins.size(),
                    [&](const auto& first, std::size_t lag, const auto& second) {
                      weights.add(lag * bins.size() + first.bin,
                                  std::sqrt(double{first.weight} * second.weight));
                    });
    });
  }

 private:
  std::unique_ptr<Splitter> plain_;
};

}  // namespace

std::unique_ptr<Splitter> make_product_splitter(std::unique_ptr<Splitter> along,
                                                std::unique_ptr<Splitter> across,
                                                const Bins& rows) {
  return std::make_unique<ProductSplitter>(std::move(along), std::move(across), rows);
}

std::unique_ptr<Splitter> make_covariance_splitter(std::unique_ptr<Splitter> plain) {
  return std::make_unique<CovarianceSplitter>(std::move(plain));
}

std::size_t largest_lag(const TileWeights& weights, std::size_t bins) {
  std::size_t largest = 0;
  weights.for_each_pixel([&](Entries entries) {
    for_each_pair(entries, bins, [&](const auto&, std::size_t lag, const auto&) {
      largest = std::max(largest, lag);
    });
  });
  return largest;
}

}  // namespace ringlet::xray
