#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "io/hdf5/library.hpp"

namespace ringlet::io::hdf5 {

/// A scalar if `sizes` is empty. The caller holds the lock.
Handle space_of(std::span<const hsize_t> sizes);

/// UTF-8 text. The caller holds the lock.
Handle text_type(std::size_t bytes = H5T_VARIABLE);

/// A group or dataset being written. Members take the lock themselves and throw FileError.
class Writable {
 public:
  /// Empties the file at `path` and returns its root. Errors call it `shown_path`.
  /// Everything in the file will start on a multiple of `alignment` bytes.
  static Writable create_file(const std::string& path, const std::string& shown_path,
                              hsize_t alignment = 1);

  hid_t id() const { return handle_; }

  Writable group(const std::string& name, std::string_view nx_class) const;

  /// An empty dataset; `properties` may give it chunks and filters.
  Writable dataset(const std::string& name, DType dtype, std::span<const hsize_t> sizes,
                   hid_t properties = H5P_DEFAULT) const;

  /// A dataset that holds `values`, a scalar if `sizes` is empty.
  Writable array(const std::string& name, DType dtype, std::span<const hsize_t> sizes,
                 const void* values) const;

  template <class T>
  void number(const std::string& name, T value, std::string_view units = {}) const {
    const Writable scalar = array(name, dtype_of<T>(), {}, &value);
    if (!units.empty()) scalar.set_text("units", units);
  }
  void text(const std::string& name, std::string_view value) const;
  void external_link(const std::string& name, const std::string& file,
                     const std::string& path) const;

  /// Attributes.
  void set_text(const std::string& name, std::string_view value) const;
  template <class T>
  void set_number(const std::string& name, T value) const {
    set_scalar(name, dtype_of<T>(), &value);
  }

  /// Stores a chunk that is already compressed.
  void write_chunk(std::span<const hsize_t> corner, std::span<const std::byte> chunk) const;

  /// Reports what the destructor cannot. A file is complete once its root is closed, last of all.
  void close();

  /// Throws if any write to the file has failed. libhdf5 is not told of that, so call this after
  /// writing through id(); write_chunk() and close() do.
  void require_sound() const;

 private:
  Writable(Handle handle, std::string path, std::shared_ptr<const int> write_error)
      : handle_(std::move(handle)), path_(std::move(path)), write_error_(std::move(write_error)) {}
  void set_scalar(const std::string& name, DType dtype, const void* value) const;
  void set_attribute(const std::string& name, hid_t type, const void* value) const;

  Handle handle_;
  std::string path_;
  std::shared_ptr<const int> write_error_;
};

}  // namespace ringlet::io::hdf5
