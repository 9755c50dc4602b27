#include "io/expand_inputs.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <set>
#include <string_view>

#include "core/parallel.hpp"
#include "core/text.hpp"
#include "io/formats/detect.hpp"
#include "io/hdf5/hdf5_reader.hpp"
#include "ringlet/core/error.hpp"
#include "ringlet/io/frame_file.hpp"

namespace ringlet::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view digits = "0123456789";

// Removes the digits that start `text` and returns them.
std::string_view take_digits(std::string_view& text) {
  const std::string_view number = text.substr(0, text.find_first_not_of(digits));
  text.remove_prefix(number.size());
  return number;
}

std::string_view without_leading_zeros(std::string_view number) {
  return number.substr(std::min(number.find_first_not_of('0'), number.size()));
}

bool naturally_before(const std::string& first, const std::string& second) {
  std::string_view a = first;
  std::string_view b = second;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a.front()) && is_digit(b.front())) {
      const std::string_view x = without_leading_zeros(take_digits(a));
      const std::string_view y = without_leading_zeros(take_digits(b));
      if (x != y) return x.size() != y.size() ? x.size() < y.size() : x < y;
    } else if (a.front() != b.front()) {
      return a < b;
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? first < second : a.empty();
}

// `name` with every number replaced by 0.
std::string pattern_of(std::string_view name) {
  std::string pattern;
  while (!name.empty()) {
    if (take_digits(name).empty()) {
      pattern += name.front();
      name.remove_prefix(1);
    } else {
      pattern += '0';
    }
  }
  return pattern;
}

bool has_extension(const std::string& path, std::initializer_list<std::string_view> extensions) {
  std::string name = lower_case(path);
  if (name.ends_with(".gz") || name.ends_with(".bz2")) name.erase(name.rfind('.'));
  return std::ranges::any_of(extensions, [&](std::string_view end) { return name.ends_with(end); });
}

// What is in doubt stays in the list and fails when it is opened: skipping a damaged frame would
// renumber all those after it.
bool may_hold_frames(const std::string& path) {
  if (has_extension(path, {".tif",     ".tiff",    ".edf",     ".cbf",     ".npy",     ".h5",
                           ".hdf5",    ".hdf",     ".nxs",     ".mccd",    ".img",     ".sfrm",
                           ".gfrm",    ".mar1200", ".mar1600", ".mar1800", ".mar2000", ".mar2300",
                           ".mar2400", ".mar3000", ".mar3450"})) {
    return true;
  }
  if (has_extension(path, {".mask", ".partial", ".azim"})) return false;
  try {
    const FileKind kind = detect(InputFile(path)).kind;
    if (kind == FileKind::empty || kind == FileKind::unknown) {
      return !has_extension(path, {".txt", ".log", ".poni", ".json", ".csv", ".md", ".out", ".err",
                                   ".xy", ".xye", ".lock", ".metadata"});
    }
    return kind != FileKind::not_frames && kind != FileKind::fit2d_mask;
  } catch (const FileError&) {
    return true;
  }
}

std::vector<std::string> list_folder(const std::string& folder,
                                     bool (*is_wanted)(const std::string&)) {
  std::vector<std::string> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    if (entry->path().filename().string().starts_with('.')) continue;
    if (entry->is_regular_file(ignored) || !entry->exists(ignored)) files.push_back(entry->path());
  }
  if (error) throw FileError(folder, "cannot list the folder: " + error.message());
  parallel_for(files.size(), [&](std::size_t i) {
    if (!is_wanted(files[i])) files[i].clear();
  });
  std::erase(files, "");
  std::ranges::sort(files, naturally_before);
  return files;
}

// An Eiger master already stands for the frames in its data files.
void drop_linked_data_files(std::vector<std::string>& files) {
  std::set<std::string, std::less<>> masters;
  for (const std::string& file : files) {
    if (file.ends_with("_master.h5")) masters.insert(file);
  }
  std::erase_if(files, [&](const std::string& file) {
    const std::size_t at = file.rfind("_data_");
    return at != std::string::npos && pattern_of(file.substr(at)) == "_data_0.h0" &&
           masters.contains(file.substr(0, at) + "_master.h5");
  });
}

using FileIdentity = std::pair<dev_t, ino_t>;

std::optional<FileIdentity> identity_of(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return {};
  return FileIdentity(status.st_dev, status.st_ino);
}

std::vector<std::string> frames_in_folder(const std::string& folder,
                                          const std::vector<std::string>& left_out) {
  std::set<std::optional<FileIdentity>> unwanted;
  for (const std::string& path : left_out) unwanted.insert(identity_of(path));
  unwanted.erase(std::nullopt);
  std::vector<std::string> files = list_folder(folder, may_hold_frames);
  drop_linked_data_files(files);  // first, so that those of a dark's master go too
  std::erase_if(files, [&](const std::string& file) {
    return (!unwanted.empty() && unwanted.contains(identity_of(file))) ||
           (has_extension(file, {".nxs", ".h5", ".hdf5"}) && holds_patterns(file));
  });
  if (files.empty()) throw FileError(folder, "holds no frame files (subfolders are not searched)");
  return files;
}

std::vector<std::string> images_in_folder(const std::string& folder) {
  std::vector<std::string> files = list_folder(folder, [](const std::string& path) {
    return has_extension(path, {".png", ".jpg", ".jpeg"}) || may_hold_frames(path);
  });
  if (files.empty()) throw FileError(folder, "holds no images (subfolders are not searched)");
  return files;
}

template <class List>
std::vector<std::string> expand(const std::vector<std::string>& inputs, const List& list) {
  std::vector<std::string> files;
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (fs::is_directory(input, ignored)) {
      const std::vector<std::string> listed = list(input);
      files.insert(files.end(), listed.begin(), listed.end());
    } else {
      files.push_back(input);
    }
  }
  return files;
}

}  // namespace

std::vector<std::string> expand_inputs(const std::vector<std::string>& inputs) {
  return expand_inputs(inputs, {});
}

std::vector<std::string> expand_inputs(const std::vector<std::string>& inputs,
                                       const std::vector<std::string>& left_out) {
  std::vector<std::string> named = inputs;
  drop_linked_data_files(named);
  return expand(in_natural_order(named),
                [&](const std::string& folder) { return frames_in_folder(folder, left_out); });
}

std::vector<std::string> in_natural_order(std::vector<std::string> names) {
  if (std::ranges::adjacent_find(names, std::not_equal_to(), pattern_of) == names.end()) {
    std::ranges::sort(names, naturally_before);
  }
  return names;
}

std::vector<std::string> expand_images(const std::vector<std::string>& inputs) {
  return expand(inputs, images_in_folder);
}

}  // namespace ringlet::io
