#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace ringlet {
inline namespace core {

/// Uninitialised memory on a cache-line boundary, released with std::free. Large blocks ask for
/// huge pages: faulting in 4 KiB pages costs more than most passes over the data. Throws Error.
void* allocate_host(std::size_t bytes);

/// A fixed-size array that, unlike std::vector, does not touch its memory before its owner does.
template <class T>
class HostArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  HostArray() = default;
  explicit HostArray(std::size_t size)
      : memory_(static_cast<T*>(allocate_host(size * sizeof(T)))), size_(size) {}
  HostArray(HostArray&& other) noexcept
      : memory_(std::move(other.memory_)), size_(std::exchange(other.size_, 0)) {}
  HostArray& operator=(HostArray&& other) noexcept {
    memory_ = std::move(other.memory_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  /// Makes room for `size` elements. The contents are lost if the array has to grow.
  void reserve_discarding(std::size_t size) {
    if (size > size_) *this = HostArray(size);
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return memory_.get(); }
  const T* data() const { return memory_.get(); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }

 private:
  struct Release {
    void operator()(T* memory) const { std::free(memory); }
  };

  std::unique_ptr<T, Release> memory_;
  std::size_t size_ = 0;
};

}  // namespace core
}  // namespace ringlet
