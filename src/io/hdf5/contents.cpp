#include "io/hdf5/contents.hpp"

#include <algorithm>
#include <set>

#include "core/limits.hpp"
#include "io/hdf5/hdf5_reader.hpp"
#include "io/hdf5/node.hpp"

namespace ringlet::io {
namespace {

using hdf5::Node;

// Whether `group` has only detectors' descriptions and single values in it. pyFAI adds a detector
// to any file that it is given, so one of them is no proof.
bool has_only_detectors(const Node& group, int depth, std::size_t& detectors) {
  if (group.text("NX_class") == "NXdetector") {
    ++detectors;
    return depth == 3 && group.peek("pixel_size").is_dataset() &&
           std::ranges::count(group.names(), "data") == 0;
  }
  return std::ranges::all_of(group.names(), [&](const std::string& name) {
    if (group.external_link(name)) return false;
    const Node child = group.peek(name);
    if (child.is_group()) return depth < 3 && has_only_detectors(child, depth + 1, detectors);
    return child.is_dataset() && child.dimensions().empty();
  });
}

// Not whether our reader would take them: frames that it refuses are no less precious.
bool has_images(const Node& group, int depth, std::set<std::string>& seen) {
  if (depth > limits::group_nesting || !seen.insert(group.identity()).second) return false;
  return std::ranges::any_of(group.names(), [&](const std::string& name) {
    if (group.external_link(name)) return true;
    const Node child = group.peek(name);
    return child.is_group() ? has_images(child, depth + 1, seen) : child.dimensions().size() > 1;
  });
}

}  // namespace

Hdf5Contents hdf5_contents(const std::string& path) try {
  const hdf5::Lock lock;
  const Node root = Node::open({path, "/"});
  const std::string creator = root.text("creator");
  if (creator == "Ringlet" && root.peek("entry/reduction").exists()) {
    // Someone may have added frames beside the result.
    std::set<std::string> seen{root.peek("entry").identity()};
    return has_images(root, 0, seen) ? Hdf5Contents::images : Hdf5Contents::patterns;
  }
  if (creator == "Ringlet" && root.peek("entry/data").exists()) return Hdf5Contents::simulated;
  std::size_t detectors = 0;
  if (has_only_detectors(root, 0, detectors) && detectors > 0) return Hdf5Contents::detectors;
  if (creator == "pyFAI" || root.peek("entry/definition").text() == "NXcanSAS" ||
      holds_patterns(path)) {
    return Hdf5Contents::patterns;
  }
  std::set<std::string> seen;
  return has_images(root, 0, seen) ? Hdf5Contents::images : Hdf5Contents::other;
} catch (const hdf5::LibraryLimitError&) {
  return Hdf5Contents::images;
}

}  // namespace ringlet::io
