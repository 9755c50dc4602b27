#pragma once

#include <optional>
#include <string>

#include "io/hdf5/node.hpp"
#include "io/hdf5/writing.hpp"
#include "particles/files/input.hpp"

// The groups /parameters and /ringlet of a trajectory. docs/particle-files.md has their layout.

namespace ringlet::particles::detail {

void write_restart(const io::hdf5::Writable& root, const std::string& path,
                   const Simulation& simulation);

/// Nothing, unless `model` has written the file. The caller holds the lock.
std::optional<Restart> read_restart(const io::hdf5::Node& root, const std::string& model);

}  // namespace ringlet::particles::detail
