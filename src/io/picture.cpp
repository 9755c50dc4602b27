#include "io/picture.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <vector>

#include "core/limits.hpp"
#include "io/formats/detect.hpp"
#include "io/pictures/decoders.hpp"
#include "io/plot/canvas.hpp"
#include "ringlet/core/error.hpp"

namespace ringlet::io {
namespace {

std::string bytes_of(const InputFile& file) {
  const auto content = file.open();
  return content->text(0, content->size());
}

}  // namespace

Shape checked_picture_shape(const std::string& path, std::size_t width, std::size_t height) {
  if (width * height > 0 && width * height <= limits::picture_pixels) return {height, width};
  throw FileError(path, fmt::format("has {} x {} pixels, and the limit is {} in all", width, height,
                                    limits::picture_pixels));
}

bool is_png(const std::string& path) {
  return InputFile(path).head(4) == "\x89PNG";
}

Frames read_png_values(const std::string& path) {
  return decode_png_values(path, bytes_of(InputFile(path)));
}

Frames read_colours(const std::string& path) {
  const InputFile file(path);
  if (is_png(path)) return decode_png_colours(path, bytes_of(file));
  if (file.head(2) == "\xff\xd8") return decode_jpeg_colours(path, bytes_of(file));
  if (detect(file).kind == FileKind::tiff) return decode_tiff_colours(file);
  throw FileError(path, "is not a PNG, JPEG or TIFF picture");
}

Frames read_picture(const std::string& path) {
  const Frames colours = decode_png_colours(path, bytes_of(InputFile(path)));
  const std::span<const std::uint8_t> rgb = colours.values<std::uint8_t>();
  Frames grey(DType::uint8, {colours.shape().rows, colours.shape().columns / 3});
  const std::span<std::uint8_t> values = grey.values<std::uint8_t>();
  for (std::size_t k = 0; k < values.size(); ++k) {
    values[k] = (299 * rgb[3 * k] + 587 * rgb[3 * k + 1] + 114 * rgb[3 * k + 2]) / 1000;
  }
  return grey;
}

void write_picture(OutputFile& file, Shape shape, std::span<const std::uint8_t> rgb) {
  std::vector<std::uint32_t> pixels(shape.rows * shape.columns);
  for (std::size_t k = 0; k < pixels.size(); ++k) {
    pixels[k] = rgb[3 * k] << 16U | rgb[3 * k + 1] << 8U | rgb[3 * k + 2];
  }
  const auto width = static_cast<int>(shape.columns);
  const Surface picture(cairo_image_surface_create_for_data(
                            reinterpret_cast<unsigned char*>(pixels.data()), CAIRO_FORMAT_RGB24,
                            width, static_cast<int>(shape.rows), 4 * width),
                        cairo_surface_destroy);
  std::string bytes;
  const cairo_status_t status =
      cairo_surface_write_to_png_stream(picture.get(), append_to_string, &bytes);
  if (status != CAIRO_STATUS_SUCCESS) {
    throw FileError(file.path(), fmt::format("cannot encode: {}", cairo_status_to_string(status)));
  }
  file.write(bytes);
}

}  // namespace ringlet::io
