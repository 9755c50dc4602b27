#include <fmt/core.h>
#include <png.h>

#include <bit>
#include <cstring>

#include "io/pictures/decoders.hpp"
#include "ringlet/core/error.hpp"

namespace ringlet::io {
namespace {

/// libpng's simpler interface would apply a gamma to values that are no colours.
class PngReader {
 public:
  PngReader(const std::string& path, std::string_view bytes) : path_(path), rest_(bytes) {
    if (!bytes.starts_with("\x89PNG")) throw FileError(path, "is not a PNG picture");
    png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, const char*) {});
    info = png_create_info_struct(png);
    png_set_read_fn(png, this, take);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  Shape read_header() {
    png_read_info(png, info);
    return checked_picture_shape(path_, png_get_image_width(png, info),
                                 png_get_image_height(png, info));
  }

  Frames read_rows(DType dtype, Shape shape) {
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    const std::size_t row_bytes = shape.columns * size_of(dtype);
    if (png_get_rowbytes(png, info) != row_bytes) png_error(png, "unknown layout");
    Frames image(dtype, shape);
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t row = 0; row < shape.rows; ++row) {
        png_read_row(png, reinterpret_cast<png_bytep>(&image.bytes()[row * row_bytes]), nullptr);
      }
    }
    png_read_end(png, nullptr);
    return image;
  }

  png_structp png;
  png_infop info;

 private:
  static void fail(png_structp png, const char* cause) {
    throw FileError(static_cast<PngReader*>(png_get_error_ptr(png))->path_,
                    fmt::format("is a PNG picture that is damaged: {}", cause));
  }

  static void take(png_structp png, png_bytep target, std::size_t count) {
    std::string_view& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (count > rest.size()) png_error(png, "it is cut short");
    std::memcpy(target, rest.data(), count);
    rest.remove_prefix(count);
  }

  const std::string& path_;
  std::string_view rest_;
};

}  // namespace

Frames decode_png_colours(const std::string& path, std::string_view bytes) {
  PngReader reader(path, bytes);
  const Shape shape = reader.read_header();
  png_set_expand(reader.png);
  png_set_scale_16(reader.png);
  png_set_gray_to_rgb(reader.png);
  png_set_add_alpha(reader.png, 0xffff, PNG_FILLER_AFTER);
  const Frames decoded = reader.read_rows(DType::uint8, {shape.rows, 4 * shape.columns});
  const std::span<const std::uint8_t> rgba = decoded.values<std::uint8_t>();
  Frames colours(DType::uint8, {shape.rows, 3 * shape.columns});
  const std::span<std::uint8_t> rgb = colours.values<std::uint8_t>();
  for (std::size_t k = 0; k < rgb.size(); ++k) {
    const std::size_t pixel = k / 3;
    rgb[k] = 255 - ((255 - rgba[k + pixel]) * rgba[4 * pixel + 3] + 127) / 255;
  }
  return colours;
}

Frames decode_png_values(const std::string& path, std::string_view bytes) {
  PngReader reader(path, bytes);
  const Shape shape = reader.read_header();
  const int bits = png_get_bit_depth(reader.png, reader.info);
  const bool is_grey = png_get_color_type(reader.png, reader.info) == PNG_COLOR_TYPE_GRAY;
  if (bits != 16 || !is_grey) {
    throw FileError(path, fmt::format("is a PNG picture {} with {} bits, and must be grey with 16",
                                      is_grey ? "in grey" : "in colour", bits));
  }
  if (std::endian::native == std::endian::little) png_set_swap(reader.png);
  return reader.read_rows(DType::uint16, shape);
}

}  // namespace ringlet::io
