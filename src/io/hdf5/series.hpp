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
  std::size_t stored = 0;  ///< the first so many of `frames` are in the dataset
  bool opened = false;
  bool is_virtual = false;
  /// Above 1 when this and the next files are all absent and how they share `frames` is unknown.
  std::size_t files = 1;
};

/// What the second of four axes counts.
enum class SecondAxis { unknown, frames, channels };

struct Series {
  std::vector<Segment> segments;
  /// Whether the second of four axes counts channels. If not, both leading axes count frames.
  bool has_channels = false;
};

/// Numbers the frames behind `place`, as image_nr_low and image_nr_high say if they are there. A
/// dataset that cannot be opened keeps its share, worked out from its neighbours and the `expected`
/// total; if that cannot be done, the datasets overlap or differ in shape or type, or neither
/// `second_axis` nor the file says what that axis counts, throws FileError. Needs the lock.
Series number_frames(const Node& root, const FramePlace& place, std::optional<std::size_t> expected,
                     SecondAxis second_axis);

/// `value` if it is a plausible count.
std::optional<std::size_t> to_count(std::optional<double> value);

}  // namespace ringlet::io::hdf5
