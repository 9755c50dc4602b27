#pragma once

#include <cstddef>
#include <vector>

#include "ringlet/compute/queue.hpp"
#include "xray/engine/engine.hpp"
#include "xray/opencl/chunk_decoder.hpp"

namespace ringlet::xray {

/// Makes room for `size` elements in a device or pinned buffer. Its contents are lost if it grows.
template <class T>
void reserve(const compute::Queue& queue, compute::Buffer<T>& buffer, std::size_t size) {
  if (buffer.size() >= size) return;
  buffer = {};
  buffer = {queue.context(), size};
}

template <class T>
void reserve(const compute::Queue& queue, compute::PinnedBuffer<T>& buffer, std::size_t size) {
  if (buffer.size() >= size) return;
  buffer = {};
  buffer = {queue, size};
}

/// Brings frames from the host or from their files into device memory, without waiting for it.
/// The queue must have finished with the last frames before the next are fed.
class PixelFeed {
 public:
  explicit PixelFeed(compute::Queue queue) : queue_(std::move(queue)) {}

  void feed(const FrameView& frames, StageTimes* times);

  /// Uploads the compressed bytes and decodes them there. Chunks that `decoder` cannot take, and
  /// all if it is null, are decoded in the host.
  void feed(StoredFrames frames, DType dtype, Shape shape, const ChunkDecoder* decoder,
            StageTimes* times);

  /// Once the queue has finished: throws FileError for the first frame found damaged.
  void require_sound() const;

  const compute::Buffer<std::byte>& pixels() const { return pixels_; }
  const compute::Event& upload_event() const { return uploaded_; }
  /// Empty if nothing was decoded on the device.
  const compute::Event& decode_event() const { return decoded_; }

 private:
  template <class T>
  struct Staged {
    compute::PinnedBuffer<T> host;
    compute::Buffer<T> device;
  };

  template <class T>
  std::span<T> stage(Staged<T>& staged, std::size_t size);
  void decode_in_host(std::size_t frame_bytes, StageTimes* times);

  compute::Queue queue_;
  compute::Buffer<std::byte> pixels_;
  compute::PinnedBuffer<std::byte> host_pixels_;
  std::vector<LoadedChunk> loaded_;
  Staged<std::byte> chunks_;
  Staged<cl_ulong> starts_;
  Staged<io::BlockExtent> table_;
  Staged<cl_uint> status_;
  std::size_t frames_to_check_ = 0;
  compute::Event uploaded_;
  compute::Event decoded_;
};

}  // namespace ringlet::xray
