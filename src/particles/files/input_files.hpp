#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

namespace ringlet::particles::detail {

/// The files that a simulation was made from, under whatever name.
class InputFiles {
 public:
  /// Names of no file are passed over.
  explicit InputFiles(const std::vector<std::string>& paths);

  /// Also what an HDF5 input links to.
  bool contains(const std::string& path) const;

 private:
  std::map<std::pair<dev_t, ino_t>, std::string> paths_;
};

}  // namespace ringlet::particles::detail
