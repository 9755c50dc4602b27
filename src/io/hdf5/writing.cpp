#include "io/hdf5/writing.hpp"

#include <system_error>

#include "io/hdf5/file_driver.hpp"

namespace ringlet::io::hdf5 {

Handle space_of(std::span<const hsize_t> sizes) {
  return Handle(sizes.empty()
                    ? H5Screate(H5S_SCALAR)
                    : H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
}

Handle text_type(std::size_t bytes) {
  Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type, bytes);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

Writable Writable::create_file(const std::string& path, const std::string& shown_path,
                               hsize_t alignment) {
  const Lock lock;
  CreatedFile file = create_for_writing(path, shown_path, alignment);
  return {std::move(file.handle), shown_path, std::move(file.write_error)};
}

void Writable::require_sound() const {
  const Lock lock;
  if (*write_error_ != 0) {
    throw FileError(path_, "cannot write: " + std::generic_category().message(*write_error_));
  }
}

void Writable::close() {
  require_sound();
  handle_.close(path_);
  require_sound();
}

Writable Writable::group(const std::string& name, std::string_view nx_class) const {
  const Lock lock;
  Writable child(own(H5Gcreate2(handle_, name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                     path_, "write " + name),
                 path_, write_error_);
  if (!nx_class.empty()) child.set_text("NX_class", nx_class);
  return child;
}

Writable Writable::dataset(const std::string& name, DType dtype, std::span<const hsize_t> sizes,
                           hid_t properties) const {
  const Lock lock;
  const Handle space = space_of(sizes);
  return {own(H5Dcreate2(handle_, name.c_str(), native_type(dtype), space, H5P_DEFAULT, properties,
                         H5P_DEFAULT),
              path_, "write " + name),
          path_, write_error_};
}

Writable Writable::array(const std::string& name, DType dtype, std::span<const hsize_t> sizes,
                         const void* values) const {
  const Lock lock;
  Writable child = dataset(name, dtype, sizes);
  check(H5Dwrite(child.id(), native_type(dtype), H5S_ALL, H5S_ALL, H5P_DEFAULT, values), path_,
        "write " + name);
  return child;
}

void Writable::text(const std::string& name, std::string_view value) const {
  const Lock lock;
  const Handle type = text_type();
  const Handle space = space_of({});
  const Handle child =
      own(H5Dcreate2(handle_, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
          path_, "write " + name);
  const std::string terminated(value);
  const char* letters = terminated.c_str();
  check(H5Dwrite(child, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, &letters), path_, "write " + name);
}

void Writable::external_link(const std::string& name, const std::string& file,
                             const std::string& path) const {
  const Lock lock;
  check(H5Lcreate_external(file.c_str(), path.c_str(), handle_, name.c_str(), H5P_DEFAULT,
                           H5P_DEFAULT),
        path_, "write " + name);
}

void Writable::set_text(const std::string& name, std::string_view value) const {
  const Lock lock;
  const std::string terminated(value);
  const char* letters = terminated.c_str();
  set_attribute(name, text_type(), &letters);
}

void Writable::set_scalar(const std::string& name, DType dtype, const void* value) const {
  const Lock lock;
  set_attribute(name, native_type(dtype), value);
}

void Writable::set_attribute(const std::string& name, hid_t type, const void* value) const {
  const Handle space = space_of({});
  const Handle attribute =
      own(H5Acreate2(handle_, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT), path_,
          "write " + name);
  check(H5Awrite(attribute, type, value), path_, "write " + name);
}

void Writable::write_chunk(std::span<const hsize_t> corner,
                           std::span<const std::byte> chunk) const {
  const Lock lock;
  check(H5Dwrite_chunk(handle_, H5P_DEFAULT, 0, corner.data(), chunk.size(), chunk.data()), path_,
        "write a chunk");
  require_sound();
}

}  // namespace ringlet::io::hdf5
