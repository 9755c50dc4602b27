#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/frame_reader.hpp"

namespace ringlet::io {

/// Opens the frames at `dataset` in an HDF5 file, or finds them if `dataset` is empty or a group.
/// A suffix "#name" or "#number" chooses a channel of [frame, channel, y, x] data, and "#frames"
/// says that both leading axes count frames.
std::unique_ptr<FrameReader> open_hdf5(const std::string& path, const std::string& dataset);

/// The numbers in a one-dimensional dataset of a file that need hold no frames.
std::vector<double> read_hdf5_series(const std::string& path, const std::string& dataset);

/// Every other file that the one at `path` names in an external link, a virtual dataset or external
/// storage, and all that those name in turn, whether they exist or not. It opens every object in
/// them. Empty if `path` is not HDF5.
std::vector<std::string> hdf5_linked_files(const std::string& path);

/// Whether this is a file of integrated patterns, Ringlet's or any NXazint. False if it is
/// unreadable.
bool holds_patterns(const std::string& path);

}  // namespace ringlet::io
