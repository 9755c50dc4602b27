#include "particles/files/input_files.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "io/hdf5/hdf5_reader.hpp"
#include "particles/files/frame_writer.hpp"

namespace ringlet::particles::detail {

InputFiles::InputFiles(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (struct stat status{}; ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      paths_[{status.st_dev, status.st_ino}] = std::filesystem::absolute(path);
    }
  }
}

bool InputFiles::contains(const std::string& path) const {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return false;
  const auto is_same = [&](const std::string& other) {
    std::error_code error;
    return std::filesystem::equivalent(path, other, error);
  };
  // The number of an input that was deleted may be another file's by now.
  const auto found = paths_.find({status.st_dev, status.st_ino});
  if (found != paths_.end() && is_same(found->second)) return true;
  return is_h5md_name(path) && std::ranges::any_of(paths_, [&](const auto& input) {
           return std::ranges::any_of(io::hdf5_linked_files(input.second), is_same);
         });
}

}  // namespace ringlet::particles::detail
