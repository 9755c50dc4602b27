#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "core/text.hpp"
#include "core/visit.hpp"
#include "io/formats/image_reader.hpp"

namespace ringlet::io {
namespace {

class NpyReader final : public ImageReader {
 public:
  explicit NpyReader(std::unique_ptr<InputFile> file) : ImageReader(std::move(file), "NumPy") {
    const auto content = file_->open();
    const std::string header = read_header(*content);
    read_type(after_key(header, "descr"));
    read_shape(after_key(header, "shape"));
    const std::string_view order = after_key(header, "fortran_order");
    fortran_order_ = order.starts_with("True");
    if (!fortran_order_ && !order.starts_with("False")) fail("is damaged: bad fortran_order");
    const std::size_t bytes = checked_bytes(info_.dtype, info_.shape, info_.frames);
    content->require(data_offset_, bytes);
    if (content->size() > data_offset_ + bytes) {
      fail("has more data than its NumPy header describes; save one array a file");
    }
  }

  void read(std::size_t frame, std::span<std::byte> pixels) const override {
    const auto content = file_->open();
    if (fortran_order_) {
      visit_dtype(info_.dtype, [&]<class T>() { gather<sizeof(T)>(*content, frame, pixels); });
    } else {
      content->read(data_offset_ + frame * pixels.size(), pixels);
    }
    to_native_order(pixels, info_.dtype, big_endian_);
  }

 private:
  std::string read_header(const Content& content) {
    std::array<std::uint8_t, 12> start{};
    content.read(0, std::as_writable_bytes(std::span(start)));
    const unsigned version = start[6];
    if (version < 1 || version > 3) fail(fmt::format("NumPy format {} is not supported", version));
    const std::size_t offset = version == 1 ? 10 : 12;
    std::size_t length = 0;
    for (std::size_t i = offset; i-- > 8;) length = length << 8U | start.at(i);
    content.require(offset, length);
    data_offset_ = offset + length;
    return content.text(offset, length);
  }

  // The header is a Python dictionary; this is its text from the value of `key` on.
  std::string_view after_key(std::string_view header, std::string_view key) const {
    const std::size_t colon = header.find(':', header.find(key));
    if (colon == std::string_view::npos) fail(fmt::format("is damaged: its header lacks {}", key));
    return trim(header.substr(colon + 1));
  }

  void read_type(std::string_view text) {
    if (text.starts_with('[')) fail("holds a structured array; save one field of it");
    take_until(text, "'\"");
    const std::string_view description = take_until(text, "'\"");
    big_endian_ = description.starts_with('>');
    const std::string_view code =
        description.substr(std::min(description.find_first_not_of("<>|="), description.size()));
    constexpr std::array<std::pair<std::string_view, DType>, 11> types{{{"b1", DType::uint8},
                                                                        {"u1", DType::uint8},
                                                                        {"i1", DType::int8},
                                                                        {"u2", DType::uint16},
                                                                        {"i2", DType::int16},
                                                                        {"u4", DType::uint32},
                                                                        {"i4", DType::int32},
                                                                        {"u8", DType::uint64},
                                                                        {"i8", DType::int64},
                                                                        {"f4", DType::float32},
                                                                        {"f8", DType::float64}}};
    for (const auto& [name, dtype] : types) {
      if (name != code) continue;
      info_.dtype = dtype;
      return;
    }
    if (code.starts_with('O')) fail("holds Python objects; save an array of numbers");
    fail(fmt::format("holds elements of type {}; save integers, float32 or float64",
                     description.substr(0, 20)));
  }

  void read_shape(std::string_view text) {
    take_until(text, "(");
    std::vector<std::size_t> sizes;
    for (std::string_view list = take_until(text, ")"); !list.empty();) {
      std::string_view size = take_until(list, ",");
      if (size.ends_with('L')) size.remove_suffix(1);  // Python 2's long integers
      sizes.push_back(whole_number("shape", size));
    }
    if (sizes.size() != 2 && sizes.size() != 3) {
      fail(fmt::format("holds a {}D array; a frame is 2D and a stack 3D", sizes.size()));
    }
    info_.frames = sizes.size() == 3 ? sizes.front() : 1;
    info_.shape = {sizes[sizes.size() - 2], sizes.back()};
  }

  // In Fortran order the frame number runs fastest, then the row, then the column.
  template <std::size_t Size>
  void gather(const Content& content, std::size_t frame, std::span<std::byte> pixels) const {
    const auto [rows, columns] = info_.shape;
    const std::size_t stride = info_.frames * Size;
    std::vector<std::byte> slab(rows * stride);
    for (std::size_t column = 0; column < columns; ++column) {
      content.read(data_offset_ + column * slab.size(), slab);
      for (std::size_t row = 0; row < rows; ++row) {
        std::memcpy(&pixels[(row * columns + column) * Size], &slab[row * stride + frame * Size],
                    Size);
      }
    }
  }

  std::size_t data_offset_ = 0;
  bool big_endian_ = false;
  bool fortran_order_ = false;
};

}  // namespace

std::unique_ptr<FrameReader> open_npy(std::unique_ptr<InputFile> file) {
  return std::make_unique<NpyReader>(std::move(file));
}

}  // namespace ringlet::io
