#include <vector>

#include "io/formats/tiff_handle.hpp"
#include "io/pictures/decoders.hpp"

namespace ringlet::io {

Frames decode_tiff_colours(const InputFile& file) {
  const TiffHandle tiff(file);
  const auto width = tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH, 0);
  const auto height = tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH, 0);
  std::vector<std::uint32_t> pixels(checked_picture_shape(file.path(), width, height).size());
  // Rows stay in their stored order, as those of frames do.
  const int stored = tiff.field<std::uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  tiff.check(TIFFReadRGBAImageOriented(tiff.get(), width, height, pixels.data(), stored, 1) != 0);
  Frames colours(DType::uint8, {height, std::size_t{3} * width});
  const std::span<std::uint8_t> rgb = colours.values<std::uint8_t>();
  for (std::size_t k = 0; k < rgb.size(); ++k) {
    const std::uint32_t pixel = pixels[k / 3];
    rgb[k] = (pixel >> (8 * (k % 3)) & 255U) + 255 - TIFFGetA(pixel);
  }
  return colours;
}

}  // namespace ringlet::io
