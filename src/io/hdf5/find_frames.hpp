#pragma once

#include <string>
#include <vector>

#include "io/hdf5/node.hpp"

namespace ringlet::io::hdf5 {

/// Where a file keeps its frames: links in one group, whose datasets follow each other.
struct FramePlace {
  std::string group;
  std::vector<std::string> links;

  /// Of the dataset, or of the group if there are several.
  std::string path() const { return links.size() > 1 ? group : child_path(group, links[0]); }
};

/// Takes the dataset at `path`, or looks for frames beneath the group there. Needs the lock.
/// Throws FileError, listing the candidates if there are several.
FramePlace find_frames(const Node& root, const std::string& path);

}  // namespace ringlet::io::hdf5
