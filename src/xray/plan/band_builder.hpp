#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "xray/plan/plan_data.hpp"
#include "xray/plan/tile.hpp"

namespace ringlet::xray {

/// Sorts the weights of tile after tile into a band's runs. Keeps its memory for the next band.
class BandBuilder {
 public:
  explicit BandBuilder(std::size_t bin_count) : per_bin_(bin_count) {}

  void add_tile(std::span<const TileWeights::Entry> entries);

  /// The tiles added since the last call.
  Band finish(std::size_t first_strip, std::size_t strips);

 private:
  struct Piece {
    std::uint32_t bin;
    std::uint32_t first;  ///< in sorted_pixels_ and sorted_weights_
    std::uint32_t size;
  };

  void sort_by_bin(std::span<const TileWeights::Entry> entries);
  void append_run(const Piece& piece);

  std::vector<std::uint32_t> per_bin_;  ///< all zero between calls
  std::vector<std::uint32_t> tile_bins_;
  std::vector<std::uint16_t> sorted_pixels_;
  std::vector<float> sorted_weights_;
  std::vector<Piece> pieces_;

  std::vector<std::uint32_t> tile_runs_;
  std::vector<Run> runs_;  ///< with bins in place of slots
  std::vector<std::uint16_t> pixels_;
  std::vector<float> weights_;
};

}  // namespace ringlet::xray
