#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compute/signature.hpp"

namespace ringlet::compute::detail {

/// A compiled program. Drivers need not describe the parameters of a binary, so they are kept here.
struct CacheEntry {
  std::string key;  ///< All that the binary depends on, in full: a hash alone could collide.
  std::vector<Signature> signatures;
  std::string binary;

  bool operator==(const CacheEntry&) const = default;
};

std::string cache_key(const Device& device, std::string_view source, std::string_view flags);

/// RINGLET_CACHE_DIR, or `ringlet` in the user's cache folder; empty if there is neither.
std::string cache_folder();

/// The content of an entry's file: a line with the format's version, a line with a checksum of the
/// rest, then fields. A number is a line; a text is its length, then a line with its bytes.
std::string encode(const CacheEntry& entry);

/// Nothing if `file` is damaged or of another version.
std::optional<CacheEntry> decode(std::string_view file);

std::optional<CacheEntry> load_entry(const std::string& folder, const std::string& key);

/// Replaces the entry's file in one step, so that other processes see all of it or none. A folder
/// that cannot be written only costs the next run a compilation, and is no error.
void store_entry(const std::string& folder, const CacheEntry& entry);

}  // namespace ringlet::compute::detail
