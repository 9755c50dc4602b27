#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "core/visit.hpp"
#include "io/formats/image_reader.hpp"
#include "io/formats/npy_header.hpp"

namespace ringlet::io {
namespace {

class NpyReader final : public ImageReader {
 public:
  explicit NpyReader(std::unique_ptr<InputFile> file) : ImageReader(std::move(file), "NumPy") {
    const auto content = file_->open();
    const NpyHeader header = read_npy_header(file_->path(), *content);
    if (header.structured) fail("holds a structured array; save one field of it");
    const NpyField& element = header.fields.front();
    info_.dtype = number_type(file_->path(), element);
    const std::vector<std::size_t>& sizes = header.shape;
    if (sizes.size() != 2 && sizes.size() != 3) {
      fail(fmt::format("holds a {}D array; a frame is 2D and a stack 3D", sizes.size()));
    }
    info_.frames = sizes.size() == 3 ? sizes.front() : 1;
    info_.shape = {sizes[sizes.size() - 2], sizes.back()};
    checked_bytes(info_.dtype, info_.shape, info_.frames);
    require_npy_data(file_->path(), *content, header);
    data_offset_ = header.data_offset;
    big_endian_ = element.big_endian;
    fortran_order_ = header.fortran_order;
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
