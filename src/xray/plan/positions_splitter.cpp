#include <fmt/core.h>

#include <cmath>

#include "ringlet/core/error.hpp"
#include "xray/plan/splitter.hpp"

namespace ringlet::xray {
namespace {

class PositionsSplitter final : public Splitter {
 public:
  PositionsSplitter(const PixelPositions& positions, Split split)
      : positions_(positions), splits_(split != Split::none && !positions.half_widths.empty()) {}

  Range extent(const Tile& tile) const override {
    Range extent = no_extent;
    for_each_span(tile, [&](std::size_t, std::size_t, const Range& span) { widen(extent, span); });
    return extent;
  }

  void split(const Tile& tile, const Bins& bins, TileWeights& weights) const override {
    for_each_span(tile, [&](std::size_t row, std::size_t column, const Range& span) {
      weights.start_pixel(row, column);
      spread_evenly(span, 1, bins, weights);
    });
  }

 private:
  template <class Visit>
  void for_each_span(const Tile& tile, Visit&& visit) const {
    tile.for_each_pixel([&](std::size_t row, std::size_t column) {
      const std::size_t index =
          (tile.first_row + row) * positions_.shape.columns + tile.first_column + column;
      const double centre = positions_.centres[index];
      const double half_width = splits_ ? positions_.half_widths[index] : 0;
      if (std::isfinite(centre + half_width)) {
        visit(row, column, Range{centre - half_width, centre + half_width});
      }
    });
  }

  const PixelPositions& positions_;
  bool splits_;
};

}  // namespace

std::unique_ptr<Splitter> make_splitter(const PixelPositions& positions,
                                        const PlanOptions& options) {
  const std::vector<double>& widths = positions.half_widths;
  const std::size_t pixels = positions.shape.size();
  if (pixels == 0 || positions.centres.size() != pixels ||
      (!widths.empty() && widths.size() != pixels)) {
    throw ArgumentError(fmt::format("{} centres and {} half-widths do not describe {} pixels",
                                    positions.centres.size(), widths.size(),
                                    to_string(positions.shape)));
  }
  const auto negative = std::find_if(widths.begin(), widths.end(), [](double w) { return w < 0; });
  if (negative != widths.end()) {
    throw ArgumentError(fmt::format("the half-width of pixel {} is negative: {}",
                                    negative - widths.begin(), *negative));
  }
  if (options.sector || options.rows || options.split == Split::full ||
      options.split == Split::exact) {
    throw ArgumentError(
        "a sector, rows and full or exact splitting need a geometry, not only positions");
  }
  return std::make_unique<PositionsSplitter>(positions, options.split);
}

}  // namespace ringlet::xray
