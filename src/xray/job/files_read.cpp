#include "xray/job/files_read.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <optional>

#include "io/frame_reader.hpp"
#include "io/hdf5/hdf5_reader.hpp"
#include "io/module_files.hpp"
#include "xray/geometry/layout.hpp"
#include "xray/job/image_file.hpp"
#include "xray/job/monitors.hpp"

namespace ringlet::xray {
namespace {

using FileIdentity = std::pair<dev_t, ino_t>;

std::optional<FileIdentity> identity_of(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return FileIdentity(status.st_dev, status.st_ino);
}

void add_frame_file(const io::FrameFile& file, std::vector<std::string>& files) {
  files.push_back(file_of(file.name()));
  for (std::string& linked : file.reader().linked_files()) files.push_back(std::move(linked));
}

std::vector<std::string> with_links(const std::string& path) {
  if (path.empty()) return {};
  std::vector<std::string> files = io::hdf5_linked_files(path);
  files.push_back(path);
  return files;
}

}  // namespace

std::vector<std::string> files_read(const Part& part) {
  const JobOptions& options = part.options;
  std::vector<std::string> files = with_links(Monitors::file_named_by(options.monitor));
  files.insert(files.end(), {options.poni, options.edges});
  files.insert(files.end(), options.pose_files.begin(), options.pose_files.end());
  files.insert(files.end(), options.configurations.begin(), options.configurations.end());
  for (const Inputs::Entry& entry : part.inputs.entries()) {
    if (!entry.hdf5) {
      files.push_back(entry.name);
      continue;
    }
    for (const std::string& module : io::split_modules(entry.name)) {
      std::ranges::move(with_links(file_of(module)), std::back_inserter(files));
    }
  }
  for (const auto& images : {options.masks,
                             io::expand_inputs(options.darks),
                             io::expand_inputs(options.flats),
                             {options.absorption}}) {
    for (const std::string& name : images) {
      if (!name.empty()) add_frame_file(ImageFile(name).file, files);
    }
  }
  return files;
}

std::vector<std::string> files_read(const Geometry& geometry) {
  const LayoutData* layout = LayoutData::of(geometry.detector.layout);
  return with_links(layout != nullptr ? layout->file : "");
}

void protect_inputs(const std::vector<std::string>& outputs,
                    const std::vector<std::string>& inputs) {
  if (inputs.empty()) return;
  std::map<FileIdentity, const std::string*> taken;
  for (const std::string& output : outputs) {
    if (const auto identity = identity_of(output)) taken.emplace(*identity, &output);
  }
  for (const std::string& input : inputs) {
    const std::optional<FileIdentity> identity = identity_of(input);
    if (const auto same = identity ? taken.find(*identity) : taken.end(); same != taken.end()) {
      throw FileError(*same->second, "is also an input of this run; write the output elsewhere");
    }
  }
}

}  // namespace ringlet::xray
