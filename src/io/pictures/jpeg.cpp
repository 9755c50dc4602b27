#include <fmt/core.h>
#include <jerror.h>
#include <jpeglib.h>

#include <array>

#include "io/pictures/decoders.hpp"
#include "ringlet/core/error.hpp"

namespace ringlet::io {
namespace {

void fail(j_common_ptr state) {
  std::array<char, JMSG_LENGTH_MAX> cause{};
  state->err->format_message(state, cause.data());
  throw FileError(*static_cast<const std::string*>(state->client_data),
                  fmt::format("is a JPEG picture that cannot be read: {}", cause.data()));
}

}  // namespace

Frames decode_jpeg_colours(const std::string& path, std::string_view bytes) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct state{};
  state.err = jpeg_std_error(&errors);
  state.client_data = const_cast<std::string*>(&path);
  errors.error_exit = fail;
  // libjpeg only warns of missing data, and fills the gap with grey.
  errors.emit_message = [](j_common_ptr common, int level) {
    const int code = common->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR) fail(common);
  };
  jpeg_create_decompress(&state);
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(
      &state, jpeg_destroy_decompress);
  jpeg_mem_src(&state, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  jpeg_read_header(&state, TRUE);
  const Shape shape = checked_picture_shape(path, state.image_width, state.image_height);
  state.out_color_space = JCS_RGB;
  jpeg_start_decompress(&state);
  Frames colours(DType::uint8, {shape.rows, 3 * shape.columns});
  while (state.output_scanline < shape.rows) {
    JSAMPROW row = &colours.values<std::uint8_t>()[3 * shape.columns * state.output_scanline];
    jpeg_read_scanlines(&state, &row, 1);
  }
  jpeg_finish_decompress(&state);
  return colours;
}

}  // namespace ringlet::io
