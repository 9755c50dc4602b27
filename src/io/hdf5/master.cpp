#include "io/hdf5/master.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/hdf5/series.hpp"

namespace ringlet::io::hdf5 {
namespace {

/// The paths of the subgroups of `path` that have a NeXus class, or else its customary name.
std::vector<std::string> groups_of_class(const Node& root, const std::string& path,
                                         std::string_view nx_class, std::string_view usual_name) {
  std::vector<std::string> paths;
  const Node group = root.at(path);
  for (const std::string& name : group.names()) {
    if (name != usual_name && group.external_link(name)) continue;  // may be 1000 data files
    const Node child = name == usual_name ? group.at(name) : group.peek(name);
    const std::string stated = child.text("NX_class");
    if (child.is_group() && (stated == nx_class || (stated.empty() && name == usual_name))) {
      paths.push_back(child_path(path, name));
    }
  }
  return paths;
}

void add_scalar(std::map<std::string, std::string>& header, const std::string& name,
                const Node& node) {
  std::string value = node.text();
  if (const std::optional<double> number = node.number()) {
    value = node.dtype() == DType::float32 ? fmt::format("{}", static_cast<float>(*number))
                                           : fmt::format("{}", *number);
  }
  const std::string units = node.text("units");
  if (!value.empty()) header.emplace(name, units.empty() ? value : value + " " + units);
}

}  // namespace

std::string find_detector(const Node& root, const FramePlace& place) {
  const Node group = root.at(place.group);
  const std::string& link = place.links[0];
  if (group.text("NX_class") == "NXdetector") return link.starts_with("data") ? place.group : "";

  const std::string entry = place.group.substr(0, place.group.find('/', 1));
  std::vector<std::string> detectors;
  for (const std::string& path : groups_of_class(root, entry, "NXinstrument", "instrument")) {
    for (std::string& detector : groups_of_class(root, path, "NXdetector", "detector")) {
      detectors.push_back(std::move(detector));
    }
  }
  if (detectors.empty()) return "";
  if (!group.external_link(link)) {
    const std::string frames = group.at(link).identity();
    for (const std::string& detector : detectors) {
      if (root.peek(detector + "/data").identity() == frames) return detector;
    }
  }
  const bool main_data = (link.starts_with("data") || group.text("signal") == link) &&
                         (place.group == entry || place.group == child_path(entry, "data"));
  return detectors.size() == 1 && main_data ? detectors[0] : "";
}

std::optional<std::size_t> expected_frames(const Node& detector) {
  const std::optional<double> images = detector.at("detectorSpecific/nimages").number();
  if (!images) return {};
  return to_count(*images * detector.at("detectorSpecific/ntrigger").number().value_or(1));
}

Node find_wavelength(const Node& detector) {
  if (!detector.exists()) return detector.at("wavelength");
  for (const char* path :
       {"../beam/incident_wavelength", "../../sample/beam/incident_wavelength"}) {
    if (Node node = detector.at(path); node.exists()) return node;
  }
  return detector.at("../monochromator/wavelength");
}

std::map<std::string, std::string> read_header(const Node& detector) {
  std::map<std::string, std::string> header;
  for (const std::string& name : detector.names()) {
    if (!detector.external_link(name)) add_scalar(header, name, detector.peek(name));
  }
  const Node specific = detector.at("detectorSpecific");
  for (const char* name : {"countrate_correction_count_cutoff", "data_collection_date", "nimages",
                           "ntrigger", "photon_energy", "roi_mode", "trigger_mode"}) {
    add_scalar(header, name, specific.at(name));
  }
  add_scalar(header, "wavelength", find_wavelength(detector));
  return header;
}

std::vector<Node> find_masks(const Node& detector, const std::string& channel) {
  std::vector<Node> masks;
  const auto collect = [&masks](const Node& group) {
    for (const std::string& name : group.names()) {
      const bool numbered = name.starts_with("pixel_mask_") && name.size() > 11 &&
                            name.find_first_not_of("0123456789", 11) == std::string::npos;
      if (name == "pixel_mask" || numbered) masks.push_back(group.at(name));
    }
  };
  if (!channel.empty()) collect(detector.at(channel + "_channel"));
  if (masks.empty()) {
    // A channel without a mask of its own, such as a difference, is bad wherever another is.
    for (const std::string& name : detector.names()) {
      if (name.ends_with("_channel")) collect(detector.at(name));
    }
  }
  collect(detector);
  collect(detector.at("detectorSpecific"));
  return masks;
}

}  // namespace ringlet::io::hdf5
