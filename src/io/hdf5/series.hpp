#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "io/hdf5/find_frames.hpp"

namespace ringlet::io::hdf5 {

/// One dataset's share of a scan.
struct Segment {
  Address address;
  std::size_t first = 0;
  std::size_t frames = 0;
  bool opened = false;
  bool is_virtual = false;
  /// Above 1 when this and the next files are all absent and how they share `frames` is unknown.
  std::size_t files = 1;
};

/// Numbers the frames behind `place`. A dataset that cannot be opened keeps its share, worked out
/// from its neighbours and the `expected` total; if that cannot be done, or the datasets differ in
/// shape or type, throws FileError. Needs the lock.
std::vector<Segment> number_frames(const Node& root, const FramePlace& place,
                                   std::optional<std::size_t> expected);

/// `value` if it is a plausible count.
std::optional<std::size_t> to_count(std::optional<double> value);

}  // namespace ringlet::io::hdf5
