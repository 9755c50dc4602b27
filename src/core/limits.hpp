#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "ringlet/core/frames.hpp"

// What an input may ask for. docs/limits.md sets each limit beside real use.

namespace ringlet::limits {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;

inline constexpr std::size_t frame_pixels = std::size_t{1} << 28U;
inline constexpr std::size_t picture_pixels = std::size_t{1} << 27U;
inline constexpr std::size_t scan_frames = std::size_t{1} << 32U;
/// The blocks of an EDF file, the pages of a TIFF file, or the sources of a virtual dataset.
inline constexpr std::size_t file_parts = std::size_t{1} << 20U;
/// Of a job that writes one for each row.
inline constexpr std::size_t output_files = std::size_t{1} << 20U;

inline constexpr std::size_t bins = 1'000'000;
inline constexpr std::size_t map_bins = std::size_t{1} << 25U;

/// As many as fill usable_memory(), up to 2^30: about 7 GB, and within the engines' 32-bit offsets.
std::size_t plan_weights();

inline constexpr std::size_t header_bytes = 4 * mebibyte;
/// A file of settings, or one line of a table.
inline constexpr std::size_t text_bytes = 16 * mebibyte;
inline constexpr std::size_t table_columns = 16384;
inline constexpr std::size_t formula_letters = 10'000;

inline constexpr int json_nesting = 16;
inline constexpr int formula_nesting = 50;
inline constexpr int record_nesting = 32;
inline constexpr int group_nesting = 16;
inline constexpr int virtual_nesting = 8;
inline constexpr int path_links = 32;

/// Any file may stand for this much, as the mask of a large detector packs to almost nothing.
inline constexpr std::size_t unquestioned_bytes = 256 * mebibyte;
/// Beyond that, each stored byte may stand for as many as zstd makes of constant data.
inline constexpr std::size_t expansion = 32768;

/// The most bytes that `stored` bytes of files may stand for.
std::size_t expanded_bytes(std::uint64_t stored);

/// The most bytes that may be unpacked into memory at once: a quarter of usable_memory().
std::size_t unpacked_bytes();

/// The least of the machine's memory, the process's limits, and those of its control groups.
std::size_t usable_memory();

/// The least limit of the groups that `membership`, such as /proc/self/cgroup, lists under `root`.
std::size_t memory_of_groups(const std::string& membership, const std::string& root);

/// Throws FileError about `path` unless `stored` bytes may stand for the `bytes` of `what`.
void require_plausible(const std::string& path, std::string_view what, double bytes,
                       std::uint64_t stored);

/// The same for what is unpacked as a whole, and so must leave room in the memory too.
void require_unpackable(const std::string& path, std::string_view what, double bytes,
                        std::uint64_t stored);

/// Throws FileError about `path` for a frame of too many pixels, in itself or for `stored` bytes.
void require_frame(const std::string& path, Shape shape, DType dtype, std::uint64_t stored);

bool is_frame(Shape shape);

/// Whether JSON nests too deeply. Ask before parsing: printing and comparing it are recursive.
bool is_too_deep(std::string_view json);

}  // namespace ringlet::limits
