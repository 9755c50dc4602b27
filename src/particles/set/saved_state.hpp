#pragma once

#include <map>
#include <string>
#include <vector>

#include "particles/set/set_state.hpp"

namespace ringlet::particles::detail {

/// A set bit for bit, in the order that it has on the device: that order decides how sums round.
struct SavedState {
  struct Array {
    DType dtype;
    std::size_t components;
    std::vector<std::byte> bytes;  ///< With all of the device's lanes.
  };

  Clock clock;
  std::size_t size = 0;
  std::int64_t next_id = 0;
  std::map<std::string, Array> attributes;
};

SavedState save(const ParticleSet& particles);

/// Adds the attributes that the set lacks, and clears those that `saved` lacks. Throws
/// ArgumentError if the two do not fit.
void restore(const ParticleSet& particles, const SavedState& saved);

}  // namespace ringlet::particles::detail
