#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <set>

#include "io/hdf5/hdf5_reader.hpp"
#include "io/hdf5/virtual_map.hpp"

namespace ringlet::io::hdf5 {
namespace {

class LinkWalk {
 public:
  explicit LinkWalk(const std::string& path) {
    add(path);
    // The list grows as it is read.
    for (std::size_t next = 0; next < files.size();) {
      const std::string file = files[next++];
      const Lock lock;
      passing_over_errors([&] { visit_file(file); });
    }
    files.erase(files.begin());
  }

  std::vector<std::string> files;

 private:
  /// What cannot be read names nothing that could be read through it.
  template <class Step>
  static bool passing_over_errors(const Step& step) {
    try {
      step();
      return true;
    } catch (const FileError&) {
      return false;
    }
  }

  /// Returns whether the file exists.
  bool add(const std::string& file) {
    std::error_code error;
    // Links in a circle spell the same file in ever longer ways.
    const std::filesystem::path real = std::filesystem::weakly_canonical(file, error);
    if (seen_.insert(error ? file : real.string()).second) files.push_back(file);
    return std::filesystem::exists(file, error);
  }

  void visit_file(const std::string& file) {
    std::vector<Node> groups;
    groups.push_back(Node::open({file, "/"}));
    std::set<std::string> visited{groups[0].identity()};
    while (!groups.empty()) {
      const Node group = std::move(groups.back());
      groups.pop_back();
      for (const std::string& name : group.names()) {
        passing_over_errors([&] {
          if (const std::optional<Address> target = group.external_link(name)) {
            add(target->file);
            return;
          }
          Node child = group.at(name);
          if (child.address().file != file || !visited.insert(child.identity()).second) return;
          if (child.is_dataset()) visit_dataset(child);
          if (child.is_group()) groups.push_back(std::move(child));
        });
      }
    }
  }

  void visit_dataset(const Node& dataset) {
    const std::string& file = dataset.address().file;
    const Handle properties = own(H5Dget_create_plist(dataset.id()), file, "read it");
    for (int i = 0; i < H5Pget_external_count(properties); ++i) {
      std::array<char, PATH_MAX> name{};
      H5Pget_external(properties, i, name.size() - 1, name.data(), nullptr, nullptr);
      add(name.data());  // libhdf5 looks for these in the working folder
      add(linked_file(file, name.data()));
    }
    if (H5Pget_layout(properties) != H5D_VIRTUAL) return;
    const std::vector<hsize_t> sizes = dataset.dimensions();
    for (const Mapping& mapping : read_mappings(properties, {1, 1, 1, 1}, file)) {
      mapping.visit_sources(sizes.empty() ? 1 : std::ranges::max(sizes), file,
                            [&](const Address& source) { return add(source.file); });
    }
  }

  std::set<std::string> seen_;
};

}  // namespace
}  // namespace ringlet::io::hdf5

std::vector<std::string> ringlet::io::hdf5_linked_files(const std::string& path) {
  return hdf5::LinkWalk(path).files;
}
