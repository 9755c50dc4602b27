#pragma once

#include <hdf5.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace ringlet::io::hdf5 {

constexpr H5Z_filter_t lzf_filter = 32000;
constexpr H5Z_filter_t blosc_filter = 32001;
constexpr H5Z_filter_t lz4_filter = 32004;
constexpr H5Z_filter_t bitshuffle_filter = 32008;
constexpr H5Z_filter_t zstd_filter = 32015;

struct Filter {
  H5Z_filter_t id = 0;
  std::vector<unsigned> parameters;
  std::string name;

  /// Whether Ringlet decodes it without libhdf5.
  bool built_in() const;
  /// Whether it is a built-in one whose output may be far longer than its input.
  bool compresses() const;
  bool is_bitshuffle_lz4(std::size_t element_size) const;
};

/// A dataset's filters, in the order in which they were applied. Needs the lock.
std::vector<Filter> filters_of(hid_t creation_properties);

/// Undoes the built-in `filters`, except those whose bit is set in `skipped`. The result must fill
/// `decoded` exactly. Needs no lock. Throws CodecError.
void decode_chunk(std::span<const Filter> filters, std::uint32_t skipped,
                  std::span<const std::byte> stored, std::span<std::byte> decoded);

/// Gives libhdf5 those of the built-in decoders for which it has no plugin.
void register_filters();

/// Declares the chunks of a new dataset, written with H5Dwrite_chunk, to be bitshuffle-LZ4.
herr_t set_bitshuffle_lz4(hid_t creation_properties);

}  // namespace ringlet::io::hdf5
