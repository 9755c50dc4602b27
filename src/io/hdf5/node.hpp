#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/hdf5/library.hpp"

namespace ringlet::io::hdf5 {

/// A file, and an absolute path inside it.
struct Address {
  std::string file;
  std::string path;

  auto operator<=>(const Address&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// How many numbered sources of a virtual dataset may be absent in a row before it ends.
inline constexpr hsize_t widest_source_gap = 100;

/// The file that a link or virtual dataset in `from` means by `name`. It lies relative to `from`,
/// never to the working folder. An absolute name that is gone is also tried beside `from`.
std::string linked_file(const std::string& from, const std::string& name);

/// A group or dataset opened for reading, or the place where one was looked for in vain. Asking an
/// absent node for anything gives nothing. Links are followed here and not by libhdf5, so that a
/// broken one can be named. Every member needs the lock; failures are FileError.
class Node {
 public:
  static Node open(const Address& address);
  static Node absent(Address address) { return {std::move(address), {}}; }

  /// `path` is absolute, or relative to this group.
  Node at(std::string_view path) const;

  /// The same, but absent if it cannot be opened: for looking round, where one broken link among
  /// the neighbours should not matter.
  Node peek(std::string_view path) const;

  /// Where links have led.
  const Address& address() const { return address_; }
  hid_t id() const { return handle_; }
  bool exists() const { return handle_.valid(); }
  bool is_group() const;
  bool is_dataset() const;
  /// Whether a link led to a file that does not exist, which address() then names.
  bool file_is_missing() const { return file_is_missing_; }

  /// Equal for two nodes that are the same object.
  std::string identity() const;

  /// A group's links, sorted.
  std::vector<std::string> names() const;
  /// The address that the link `name` holds, if it leads to another file.
  std::optional<Address> external_link(const std::string& name) const;

  /// Empty for a scalar and for anything but a dataset.
  std::vector<hsize_t> dimensions() const;
  std::optional<DType> dtype() const;
  H5D_layout_t layout() const;

  /// The values of `attribute`, or of the dataset itself without one. Empty if they are absent, of
  /// another kind, or more than `limit`.
  std::vector<double> numbers(const char* attribute = nullptr, std::size_t limit = 4096) const;
  std::vector<std::string> texts(const char* attribute = nullptr) const;

  /// The same for exactly one value.
  std::optional<double> number(const char* attribute = nullptr) const;
  std::string text(const char* attribute = nullptr) const;

 private:
  Node(Address address, Handle handle) : address_(std::move(address)), handle_(std::move(handle)) {}
  static Node open(const Address& address, int& links_left);
  Node walk(std::string_view path, int& links_left) const;
  Node step(const std::string& name, int& links_left) const;

  Address address_;
  Handle handle_;
  bool file_is_missing_ = false;
};

/// `path` without its last part.
std::string parent_path(std::string_view path);

/// `name` under the group `path`.
std::string child_path(std::string_view path, std::string_view name);

}  // namespace ringlet::io::hdf5
