#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ringlet/core/dtype.hpp"

namespace ringlet {
inline namespace core {

/// The size of a frame. Rows are the slow axis.
struct Shape {
  std::size_t rows = 0;
  std::size_t columns = 0;

  std::size_t size() const { return rows * columns; }
  bool operator==(const Shape&) const = default;
};

/// "rows x columns".
std::string to_string(Shape shape);

/// Pixel values within `tolerance` of `value` mark a pixel that holds no measurement.
struct Dummy {
  double value = 0;
  double tolerance = 0;

  bool operator==(const Dummy&) const = default;
};

struct PixelInfo;

/// Borrowed frames of one shape and type, row-major and back to back. The default has no frames.
/// Like a std::span, it must not outlive the Frames or vector that it was made from.
class FrameView {
 public:
  FrameView() = default;
  FrameView(const void* data, DType dtype, Shape shape, std::size_t count = 1)
      : data_(static_cast<const std::byte*>(data)), dtype_(dtype), shape_(shape), count_(count) {}

  /// Throws ArgumentError unless `values` holds a whole number of frames.
  template <class T>
  FrameView(std::span<T> values, Shape shape)
      : FrameView(values.data(), dtype_of<T>(), shape, whole_frames(values.size(), shape)) {}
  template <class T>
  FrameView(const std::vector<T>& values, Shape shape) : FrameView(std::span(values), shape) {}

  const std::byte* data() const { return data_; }
  DType dtype() const { return dtype_; }
  Shape shape() const { return shape_; }
  std::size_t count() const { return count_; }
  bool empty() const { return count_ == 0; }
  std::size_t frame_bytes() const { return shape_.size() * size_of(dtype_); }

  /// What their file says about the pixels, or null. It goes with slices and copies.
  const PixelInfo* info() const { return info_; }
  /// Which of the frames that info() describes is the first here.
  std::size_t first_in_info() const { return first_in_info_; }
  /// The same frames, as those from `first` on of what `info` describes. A shared_ptr must own it.
  FrameView with_info(const PixelInfo* info, std::size_t first = 0) const;

  /// Frames [first, first + count). Throws ArgumentError past the end.
  FrameView slice(std::size_t first, std::size_t count = 1) const;

  /// Every pixel of every frame. Throws ArgumentError if T is not the frames' type.
  template <class T>
  std::span<const T> values() const {
    require(dtype_of<T>());
    return {reinterpret_cast<const T*>(data_), shape_.size() * count_};
  }

 private:
  static std::size_t whole_frames(std::size_t values, Shape shape);
  void require(DType dtype) const;

  const std::byte* data_ = nullptr;
  DType dtype_ = DType::uint8;
  Shape shape_;
  std::size_t count_ = 0;
  const PixelInfo* info_ = nullptr;
  std::size_t first_in_info_ = 0;
};

/// Frames that own their memory. Movable; copy with `Frames(view)`.
class Frames {
 public:
  Frames() = default;
  /// Leaves the pixels uninitialised.
  Frames(DType dtype, Shape shape, std::size_t count = 1);
  explicit Frames(const FrameView& source);
  Frames(Frames&& other) noexcept;
  Frames& operator=(Frames&& other) noexcept;

  const FrameView& view() const { return view_; }
  operator FrameView() const { return view_; }

  DType dtype() const { return view_.dtype(); }
  Shape shape() const { return view_.shape(); }
  std::size_t count() const { return view_.count(); }
  bool empty() const { return view_.empty(); }

  /// Says what their pixels mean, or with null that they are plain numbers.
  void set_info(std::shared_ptr<const PixelInfo> info);

  std::span<std::byte> bytes() { return {memory_.get(), view_.frame_bytes() * count()}; }

  /// Every pixel of every frame. Throws ArgumentError if T is not the frames' type.
  template <class T>
  std::span<const T> values() const {
    return view_.values<T>();
  }
  template <class T>
  std::span<T> values() {
    return {reinterpret_cast<T*>(memory_.get()), view_.values<T>().size()};
  }

 private:
  struct Release {
    void operator()(std::byte* memory) const;
  };

  std::unique_ptr<std::byte, Release> memory_;
  std::shared_ptr<const PixelInfo> info_;
  FrameView view_;
};

}  // namespace core
}  // namespace ringlet
