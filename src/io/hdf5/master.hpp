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

/// The path of the NXentry that holds `place`.
std::string entry_of(const FramePlace& place);

/// The one number of a dataset, which may be written as text. "true" is 1 and "false" 0.
std::optional<double> stated_number(const Node& node);

/// nimages times ntrigger.
std::optional<std::size_t> expected_frames(const Node& detector);

/// Its scalars, and the beam's wavelength, with their units.
std::map<std::string, std::string> read_header(const Node& entry, const Node& detector);

/// The masks that apply to a channel; `channel` is its name, or empty.
std::vector<Node> find_masks(const Node& detector, const std::string& channel);

/// The flat field of a channel, if the file names one and says that it has not been applied.
std::optional<Node> find_pending_flat(const Node& detector, const std::string& channel);

/// Whether the detector is Dectris' or a Lambda, whose frames are multiplied by their flat field.
bool multiplies_by_flat(const Node& detector);

/// The group that describes `channel`, or the only such group if `channel` is empty, with a slash.
std::string channel_group(const Node& detector, const std::string& channel);

/// `entry` is the NXentry of the frames.
Instrument read_instrument(const Node& entry, const Node& detector, const std::string& channel);

/// The lowest value that can be trusted.
std::optional<double> read_underload(const Node& detector, const std::string& channel);

/// The datasets that state the beam's wavelength, or else its energy, the best first.
std::vector<Node> find_wavelengths(const Node& entry, const Node& detector);
std::vector<Node> find_energies(const Node& entry, const Node& detector);

}  // namespace ringlet::io::hdf5
