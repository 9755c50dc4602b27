#pragma once

#include <cstddef>
#include <functional>

#include "io/hdf5/node.hpp"

namespace ringlet::io::hdf5 {

/// Strings of variable length lie in heaps that have no checksum, and libhdf5 crashes or spins on a
/// damaged one. This throws FileError first. `read(type, to)` reads the `count` strings of `node`,
/// or of one of its attributes, as the given type. It needs the lock.
void require_sound_strings(const Node& node, std::size_t count,
                           const std::function<void(hid_t, void*)>& read);

}  // namespace ringlet::io::hdf5
