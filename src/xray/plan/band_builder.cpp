#include "xray/plan/band_builder.hpp"

#include <algorithm>
#include <utility>

namespace ringlet::xray {
namespace {

template <class T>
HostArray<T> take(std::vector<T>& values) {
  HostArray<T> copy(values.size());
  std::copy(values.begin(), values.end(), copy.begin());
  values.clear();
  return copy;
}

}  // namespace

void BandBuilder::add_tile(std::span<const TileWeights::Entry> entries) {
  tile_runs_.push_back(static_cast<std::uint32_t>(runs_.size()));
  sort_by_bin(entries);
  // Neighbouring runs of like length keep a GPU's lanes busy and a CPU's branches predictable.
  std::sort(pieces_.begin(), pieces_.end(), [](const Piece& a, const Piece& b) {
    return a.size != b.size ? a.size > b.size : a.first < b.first;
  });
  for (const Piece& piece : pieces_) append_run(piece);
}

// A counting sort, which keeps the pixels of a bin in order.
void BandBuilder::sort_by_bin(std::span<const TileWeights::Entry> entries) {
  tile_bins_.clear();
  for (const TileWeights::Entry& entry : entries) {
    if (per_bin_[entry.bin]++ == 0) tile_bins_.push_back(entry.bin);
  }
  pieces_.clear();
  std::uint32_t end = 0;
  for (const std::uint32_t bin : tile_bins_) {
    const std::uint32_t first = end;
    end += std::exchange(per_bin_[bin], first);
    for (std::uint32_t start = first; start < end; start += longest_run) {
      pieces_.push_back({bin, start, std::min<std::uint32_t>(longest_run, end - start)});
    }
  }
  sorted_pixels_.resize(std::max(sorted_pixels_.size(), entries.size()));
  sorted_weights_.resize(sorted_pixels_.size());
  for (const TileWeights::Entry& entry : entries) {
    const std::uint32_t place = per_bin_[entry.bin]++;
    sorted_pixels_[place] = static_cast<std::uint16_t>(entry.pixel);
    sorted_weights_[place] = entry.weight;
  }
  for (const std::uint32_t bin : tile_bins_) per_bin_[bin] = 0;
}

void BandBuilder::append_run(const Piece& piece) {
  runs_.push_back({static_cast<std::uint32_t>(pixels_.size() / quad_size), piece.bin});
  const std::uint16_t* pixels = sorted_pixels_.data() + piece.first;
  const float* weights = sorted_weights_.data() + piece.first;
  pixels_.insert(pixels_.end(), pixels, pixels + piece.size);
  weights_.insert(weights_.end(), weights, weights + piece.size);
  pixels_.resize(round_up(pixels_.size(), quad_size), pixels[piece.size - 1]);
  weights_.resize(pixels_.size(), 0);
}

Band BandBuilder::finish(std::size_t first_strip, std::size_t strips) {
  Band band{first_strip, strips};
  for (const Run& run : runs_) {
    if (std::exchange(per_bin_[run.slot], 1) == 0) band.bins.push_back(run.slot);
  }
  std::sort(band.bins.begin(), band.bins.end());
  for (std::uint32_t slot = 0; slot < band.bins.size(); ++slot) per_bin_[band.bins[slot]] = slot;
  for (Run& run : runs_) run.slot = per_bin_[run.slot];
  for (const std::uint32_t bin : band.bins) per_bin_[bin] = 0;

  tile_runs_.push_back(static_cast<std::uint32_t>(runs_.size()));
  runs_.push_back({static_cast<std::uint32_t>(pixels_.size() / quad_size), 0});
  band.tile_runs = tile_runs_;
  band.runs = runs_;
  band.pixels = take(pixels_);
  band.weights = take(weights_);
  tile_runs_.clear();
  runs_.clear();
  return band;
}

}  // namespace ringlet::xray
