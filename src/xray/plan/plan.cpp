#include "ringlet/xray/plan.hpp"

#include <fmt/core.h>

#include <atomic>

#include "core/limits.hpp"
#include "core/pool.hpp"
#include "ringlet/core/error.hpp"
#include "xray/geometry/layout.hpp"
#include "xray/plan/band_builder.hpp"
#include "xray/plan/mask.hpp"
#include "xray/plan/plan_data.hpp"
#include "xray/plan/splitter.hpp"

namespace ringlet::xray {
namespace {

// Enough bands to keep 16 cores busy on one frame, few enough that adding them up costs little.
constexpr std::size_t most_bands = 48;
constexpr std::size_t fewest_band_pixels = 32768;

constexpr std::size_t most_lags = 63;

std::size_t count_lags(const Splitter& splitter, const Bins& bins, Shape shape,
                       const FrameView& mask) {
  std::vector<std::size_t> strips(divide_up(shape.rows, tile_rows));
  parallel_for(strips.size(), [&](std::size_t strip) {
    TileWeights weights;
    for (std::size_t index = 0; index * tile_columns < shape.columns && strips[strip] <= most_lags;
         ++index) {
      weights.clear();
      splitter.split(Tile(shape, mask, strip, index), bins, weights);
      strips[strip] = std::max(strips[strip], largest_lag(weights, bins.size()));
    }
  });
  if (const std::size_t lags = std::ranges::max(strips); lags <= most_lags) return lags;
  throw ArgumentError(
      fmt::format("covariances need bins so wide that no pixel spans more than {}; use fewer, or "
                  "mask the pixels next to the beam",
                  most_lags + 1));
}

struct Scratch {
  explicit Scratch(std::size_t bin_count) : builder(bin_count) {}

  TileWeights weights;
  BandBuilder builder;
};

[[noreturn]] void refuse_weights(const PlanData& plan) {
  throw ArgumentError(
      fmt::format("{} bins split the pixels into more than the limit of {} parts; use fewer bins "
                  "or no splitting",
                  plan.bins->size(), limits::plan_weights()));
}

// Judges by a sample of tiles, so that a plan far past the limit does not fill the memory first.
void refuse_hopeless_plan(const Splitter& splitter, const FrameView& mask, const PlanData& plan) {
  constexpr std::size_t stride = 61;
  constexpr std::size_t telling_sample = 16;
  // A ring is no longer than the frame's rim, and crosses fewer than two pixels in each of its own.
  const std::size_t rim = 2 * (plan.shape.rows + plan.shape.columns);
  const std::size_t most = limits::plan_weights();
  if (2 * rim * plan.bins->size() < most) return;
  const std::size_t across = plan.tiles_across();
  TileWeights weights;
  std::size_t found = 0;
  std::size_t tiles = 0;
  for (std::size_t index = 0; index < plan.strips() * across; index += stride) {
    // The shift keeps the sample from lining up in a column.
    const Tile tile(plan.shape, mask, index / across, (index + index / across * 7) % across);
    weights.clear();
    if (!tile.is_masked()) splitter.split(tile, plan.bins->columns, weights);
    found += weights.entries().size();
    tiles += weights.entries().empty() ? 0 : 1;
    if (tiles >= telling_sample && found * stride > most / 4 * 5) {
      refuse_weights(plan);
    }
  }
}

void fill_bands(const Splitter& splitter, const FrameView& mask, PlanData& plan) {
  const std::size_t across = plan.tiles_across();
  const std::size_t band_strips =
      std::max(divide_up(plan.strips(), most_bands),
               divide_up(fewest_band_pixels, tile_rows * plan.shape.columns));
  plan.bands.resize(divide_up(plan.strips(), band_strips));
  plan.used.assign(plan.shape.rows * across, 0);
  const std::size_t most = limits::plan_weights();
  std::atomic<std::size_t> weight_count = 0;

  const auto add_tile = [&](std::size_t strip, std::size_t index, Scratch& scratch) {
    const Tile tile(plan.shape, mask, strip, index);
    scratch.weights.clear();
    if (!tile.is_masked()) splitter.split(tile, plan.bins->columns, scratch.weights);
    const std::span<const TileWeights::Entry> entries = scratch.weights.entries();
    if ((weight_count += entries.size()) > most) refuse_weights(plan);
    std::array<bool, tile_pixels> used{};
    for (const TileWeights::Entry& entry : entries) used[entry.pixel] = true;
    for (std::size_t row = 0; row < tile.rows; ++row) {
      std::uint32_t bits = 0;
      for (std::size_t column = 0; column < tile_columns; ++column) {
        bits |= std::uint32_t{used[row * tile_columns + column]} << column;
      }
      plan.used[(tile.first_row + row) * across + index] = bits;
    }
    scratch.builder.add_tile(entries);
  };

  Pool<Scratch> pool;
  parallel_for(plan.bands.size(), [&](std::size_t band) {
    const std::size_t first = band * band_strips;
    const std::size_t strips = std::min(band_strips, plan.strips() - first);
    const auto build = [&](Scratch& scratch) {
      for (std::size_t tile = 0; tile < strips * across; ++tile) {
        add_tile(first + tile / across, tile % across, scratch);
      }
      plan.bands[band] = scratch.builder.finish(first, strips);
    };
    pool.with(build, plan.bins->size());
  });
  plan.weight_count = weight_count;
}

}  // namespace

Range pixel_extent(const Splitter& splitter, Shape shape, const FrameView& mask) {
  std::vector<Range> strips(divide_up(shape.rows, tile_rows), no_extent);
  parallel_for(strips.size(), [&](std::size_t strip) {
    Range extent = no_extent;
    for (std::size_t index = 0; index * tile_columns < shape.columns; ++index) {
      const Tile tile(shape, mask, strip, index);
      if (!tile.is_masked()) widen(extent, splitter.extent(tile));
    }
    strips[strip] = extent;
  });
  Range extent = no_extent;
  for (const Range& strip : strips) widen(extent, strip);
  return extent;
}

std::size_t PlanData::bytes() const {
  const auto size = [](const auto& values) { return values.size() * sizeof(*values.data()); };
  std::size_t total = size(used) + size(bins->columns.edges()) + size(bins->columns.centres());
  if (const auto* geometry = std::get_if<Geometry>(&recipe.source)) {
    if (const auto* layout = LayoutData::of(geometry->detector.layout))
      total += size(layout->corners);
  }
  if (recipe.mask) total += recipe.mask->view().frame_bytes();
  for (const Band& band : bands) {
    total += size(band.tile_runs) + size(band.runs) + size(band.pixels) + size(band.weights) +
             size(band.bins);
  }
  return total;
}

Plan PlanAccess::build(const PlanRecipe& recipe) {
  validate(recipe.options);
  const auto* geometry = std::get_if<Geometry>(&recipe.source);
  const PixelPositions* positions = geometry ? nullptr : std::get<1>(recipe.source).get();
  std::unique_ptr<Splitter> splitter = geometry ? make_splitter(*geometry, recipe.options)
                                                : make_splitter(*positions, recipe.options);
  const Shape shape = geometry ? geometry->detector.shape : positions->shape;

  const FrameView given = recipe.mask ? recipe.mask->view() : FrameView();
  if (recipe.mask) require_image("mask", given, shape);
  const Frames joined = geometry ? with_gaps(geometry->detector, given) : Frames();
  const FrameView mask = geometry ? joined.view() : given;

  const PlanOptions& options = recipe.options;
  Axes axes{.columns = {options, [&] { return pixel_extent(*splitter, shape, mask); }},
            .lacks_covariance = options.split != Split::none && !options.covariance};
  std::optional<Bins> rows;
  if (options.rows) {
    const PlanOptions across = options_of_rows(options);
    const std::unique_ptr<Splitter> probe = make_splitter(*geometry, across);
    splitter =
        make_splitter(*geometry, options,
                      &rows.emplace(across, [&] { return pixel_extent(*probe, shape, mask); }));
    if (options.rows->bins > 0) axes.rows = rows;
  }
  if (options.covariance) {
    axes.lags = count_lags(*splitter, axes.columns, shape, mask);
    splitter = make_covariance_splitter(std::move(splitter));
  }
  auto plan = std::make_shared<PlanData>(
      PlanData{recipe, shape, std::make_shared<const Axes>(std::move(axes))});
  refuse_hopeless_plan(*splitter, mask, *plan);
  fill_bands(*splitter, mask, *plan);
  return Plan(std::move(plan));
}

Plan::Plan(const Geometry& geometry, const PlanOptions& options, FrameView mask)
    : Plan(PlanAccess::build({geometry, options, copy_mask(mask)})) {}

Plan::Plan(PixelPositions positions, const PlanOptions& options, FrameView mask)
    : Plan(PlanAccess::build({std::make_shared<const PixelPositions>(std::move(positions)), options,
                              copy_mask(mask)})) {}

Shape Plan::shape() const {
  return data_->shape;
}

std::size_t Plan::bin_count() const {
  return data_->bins->shown();
}

std::span<const double> Plan::edges() const {
  return data_->bins->columns.edges();
}

std::span<const double> Plan::centres() const {
  return data_->bins->columns.centres();
}

std::span<const double> Plan::row_edges() const {
  return data_->bins->row_edges();
}

std::span<const double> Plan::row_centres() const {
  return data_->bins->row_centres();
}

std::size_t Plan::weight_count() const {
  return data_->weight_count;
}

}  // namespace ringlet::xray
