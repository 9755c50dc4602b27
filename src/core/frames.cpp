#include "ringlet/core/frames.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/host_array.hpp"
#include "ringlet/core/error.hpp"
#include "ringlet/core/pixel_info.hpp"

namespace ringlet {
inline namespace core {

std::string to_string(Shape shape) {
  return fmt::format("{} x {}", shape.rows, shape.columns);
}

FrameView FrameView::slice(std::size_t first, std::size_t count) const {
  if (first > count_ || count > count_ - first) {
    throw ArgumentError(
        fmt::format("cannot take {} frames from frame {}: there are {}", count, first, count_));
  }
  return FrameView(data_ + first * frame_bytes(), dtype_, shape_, count)
      .with_info(info_, first_in_info_ + first);
}

FrameView FrameView::with_info(const PixelInfo* info, std::size_t first) const {
  FrameView view = *this;
  view.info_ = info;
  view.first_in_info_ = first;
  return view;
}

std::size_t FrameView::whole_frames(std::size_t values, Shape shape) {
  if (shape.size() == 0 || values % shape.size() != 0) {
    throw ArgumentError(
        fmt::format("{} values are not a whole number of {} frames", values, to_string(shape)));
  }
  return values / shape.size();
}

void FrameView::require(DType dtype) const {
  if (dtype != dtype_) {
    throw ArgumentError(
        fmt::format("the frames hold {}, not {}", to_string(dtype_), to_string(dtype)));
  }
}

Frames::Frames(DType dtype, Shape shape, std::size_t count) {
  std::size_t bytes = size_of(dtype);
  for (const std::size_t factor : {shape.rows, shape.columns, count}) {
    if (__builtin_mul_overflow(bytes, factor, &bytes)) {
      throw ArgumentError(
          fmt::format("{} frames of {} do not fit in memory", count, to_string(shape)));
    }
  }
  memory_.reset(static_cast<std::byte*>(allocate_host(bytes)));
  view_ = FrameView(memory_.get(), dtype, shape, count);
}

Frames::Frames(const FrameView& source) : Frames(source.dtype(), source.shape(), source.count()) {
  std::copy_n(source.data(), bytes().size(), memory_.get());
  if (source.info() != nullptr) info_ = source.info()->shared_from_this();
  view_ = view_.with_info(source.info(), source.first_in_info());
}

Frames::Frames(Frames&& other) noexcept
    : memory_(std::move(other.memory_)),
      info_(std::move(other.info_)),
      view_(std::exchange(other.view_, {})) {}

Frames& Frames::operator=(Frames&& other) noexcept {
  memory_ = std::move(other.memory_);
  info_ = std::move(other.info_);
  view_ = std::exchange(other.view_, {});
  return *this;
}

void Frames::set_info(std::shared_ptr<const PixelInfo> info) {
  info_ = std::move(info);
  view_ = view_.with_info(info_.get());
}

void Frames::Release::operator()(std::byte* memory) const {
  std::free(memory);
}

}  // namespace core
}  // namespace ringlet
