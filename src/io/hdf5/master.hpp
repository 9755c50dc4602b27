#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/frame_reader.hpp"
#include "io/hdf5/find_frames.hpp"

// What a NeXus or Dectris master file says about its frames. All of it needs the lock. `detector`
// may be an absent node.

namespace ringlet::io::hdf5 {

/// The path of the NXdetector that took the frames at `place`; empty if that is not certain.
std::string find_detector(const Node& root, const FramePlace& place);

/// nimages times ntrigger.
std::optional<std::size_t> expected_frames(const Node& detector);

/// Its scalars, and the beam's wavelength, with their units.
std::map<std::string, std::string> read_header(const Node& detector);

/// The masks that apply to a channel; `channel` is its name, or empty.
std::vector<Node> find_masks(const Node& detector, const std::string& channel);

Instrument read_instrument(const Node& detector, const std::string& channel);

/// The wavelength dataset of the detector's instrument.
Node find_wavelength(const Node& detector);

}  // namespace ringlet::io::hdf5
