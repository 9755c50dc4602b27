#include "io/picture.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <cstring>
#include <vector>

#include "io/codec/big_endian.hpp"
#include "io/formats/input_file.hpp"
#include "io/plot/canvas.hpp"
#include "ringlet/core/error.hpp"

namespace ringlet::io {
namespace {

// Cairo's limit on a side, squared, would be 4 GB from a file of a few kilobytes.
constexpr std::uint64_t most_pixels = std::uint64_t{1} << 28U;

cairo_status_t take(void* rest, unsigned char* data, unsigned length) {
  auto& bytes = *static_cast<std::string_view*>(rest);
  if (length > bytes.size()) return CAIRO_STATUS_READ_ERROR;
  std::memcpy(data, bytes.data(), length);
  bytes.remove_prefix(length);
  return CAIRO_STATUS_SUCCESS;
}

Surface decode(const std::string& path) {
  const Content content(path);
  const std::string head = content.text(0, 24);
  if (head.size() < 24 || !head.starts_with("\x89PNG\r\n\x1a\n")) {
    throw FileError(path, "is not a PNG picture");
  }
  const auto* header = reinterpret_cast<const std::byte*>(head.data());
  const std::uint64_t width = load_big_endian<std::uint32_t>(header + 16);
  const std::uint64_t height = load_big_endian<std::uint32_t>(header + 20);
  if (width * height > most_pixels) {
    throw FileError(path, fmt::format("has {} x {} pixels, and the limit is {} in all", width,
                                      height, most_pixels));
  }
  const std::string bytes = content.text(0, content.size());
  std::string_view rest = bytes;
  Surface picture(cairo_image_surface_create_from_png_stream(take, &rest), cairo_surface_destroy);
  if (cairo_surface_status(picture.get()) != CAIRO_STATUS_SUCCESS) {
    throw FileError(path, "is a PNG picture that is damaged, cut short or too large");
  }
  return picture;
}

}  // namespace

Frames read_picture(const std::string& path) {
  const Surface picture = decode(path);
  const int width = cairo_image_surface_get_width(picture.get());
  const int height = cairo_image_surface_get_height(picture.get());
  // Painting brings every depth, palette and transparency to one form.
  const Surface flat(cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height),
                     cairo_surface_destroy);
  cairo_t* context = cairo_create(flat.get());
  cairo_set_source_rgb(context, 1, 1, 1);
  cairo_paint(context);
  cairo_set_source_surface(context, picture.get(), 0, 0);
  cairo_paint(context);
  cairo_destroy(context);
  cairo_surface_flush(flat.get());
  const unsigned char* rows = cairo_image_surface_get_data(flat.get());
  if (rows == nullptr) throw FileError(path, "is too large for the memory");

  const Shape shape{static_cast<std::size_t>(height), static_cast<std::size_t>(width)};
  const auto stride = static_cast<std::size_t>(cairo_image_surface_get_stride(flat.get()));
  Frames grey(DType::uint8, shape);
  const std::span<std::uint8_t> values = grey.values<std::uint8_t>();
  for (std::size_t k = 0; k < values.size(); ++k) {
    std::uint32_t rgb = 0;
    std::memcpy(&rgb, rows + k / shape.columns * stride + k % shape.columns * 4, 4);
    values[k] = (299 * (rgb >> 16U & 255U) + 587 * (rgb >> 8U & 255U) + 114 * (rgb & 255U)) / 1000;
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
