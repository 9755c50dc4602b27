#include "xray/plan/tile.hpp"

#include <algorithm>

namespace ringlet::xray {

Tile::Tile(Shape shape, const FrameView& mask, std::size_t strip, std::size_t index_in_strip)
    : first_row(strip * tile_rows),
      first_column(index_in_strip * tile_columns),
      rows(std::min(tile_rows, shape.rows - first_row)),
      columns(std::min(tile_columns, shape.columns - first_column)) {
  for (std::size_t row = 0; row < rows; ++row) {
    open[row] = ~std::uint32_t{0} >> (tile_columns - columns);
    if (mask.empty()) continue;
    const std::byte* line = mask.data() + (first_row + row) * shape.columns + first_column;
    std::byte any{};
    for (std::size_t column = 0; column < columns; ++column) any |= line[column];
    if (any == std::byte{}) continue;
    for (std::size_t column = 0; column < columns; ++column) {
      if (line[column] != std::byte{}) open[row] &= ~(1U << column);
    }
  }
}

void TileWeights::join_repeats() {
  if (size_ - pixel_start_ < 2) return;
  Entry* const first = entries_.data() + pixel_start_;
  Entry* const end = entries_.data() + size_;
  std::sort(first, end, [](const Entry& a, const Entry& b) { return a.bin < b.bin; });
  Entry* last = first;
  double weight = first->weight;  // Exact splitting brings thousands of parts.
  for (const Entry* entry = first + 1; entry != end; ++entry) {
    if (entry->bin == last->bin) {
      last->weight = static_cast<float>(weight += entry->weight);
    } else {
      *++last = *entry;
      weight = entry->weight;
    }
  }
  size_ = static_cast<std::size_t>(last + 1 - entries_.data());
}

}  // namespace ringlet::xray
