#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "core/pool.hpp"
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

/// Adds the time of finished commands to a stage, if `times` is not null, and forgets them.
void charge(compute::Events& commands, Stage stage, StageTimes* times);

/// Pinned memory through which one thread at a time passes chunk after chunk. It is small enough
/// to stay in cache, which makes the copy from the page cache much faster than one to fresh memory.
class ChunkStaging {
 public:
  struct Slot {
    compute::PinnedBuffer<std::byte> memory;
    compute::Event uploaded;
  };

  ~ChunkStaging();

  /// The slot used longest ago, once its upload has finished, with room for `size` bytes.
  Slot& next(const compute::Queue& queue, std::size_t size);

 private:
  std::array<Slot, 2> slots_;
  std::size_t turn_ = 0;
};

/// Brings frames from the host or from their files into device memory, without waiting for it.
/// Each feed is followed by the queue's finishing, and then by finish().
class PixelFeed {
 public:
  PixelFeed(compute::Queue queue, Pool<ChunkStaging>& staging)
      : queue_(std::move(queue)), staging_(staging) {}

  void feed(const FrameView& frames, StageTimes* times);

  /// Uploads the compressed bytes and decodes them there. Chunks that `decoder` cannot take, and
  /// all if it is null, are decoded in the host.
  void feed(StoredFrames frames, DType dtype, Shape shape, const ChunkDecoder* decoder,
            StageTimes* times);

  /// Throws FileError for the first frame that was found damaged.
  void finish(StageTimes* times);

  const compute::Buffer<std::byte>& pixels() const { return pixels_; }

 private:
  template <class T>
  struct Staged {
    compute::PinnedBuffer<T> host;
    compute::Buffer<T> device;
  };

  template <class T>
  std::span<T> stage(Staged<T>& staged, std::size_t size);
  void upload_chunks(StoredFrames frames, DType dtype, Shape shape, StageTimes* times);
  void decode_in_host(StoredFrames frames, DType dtype, Shape shape, StageTimes* times);

  compute::Queue queue_;
  Pool<ChunkStaging>& staging_;
  compute::Buffer<std::byte> pixels_;
  compute::PinnedBuffer<std::byte> host_pixels_;
  std::vector<LoadedChunk> loaded_;  ///< their tables outlive their bytes
  compute::Buffer<std::byte> chunks_;
  Staged<cl_ulong> starts_;
  Staged<io::BlockExtent> table_;
  Staged<cl_uint> status_;
  std::size_t frames_to_check_ = 0;
  compute::Events uploads_;
  compute::Events decodes_;
};

}  // namespace ringlet::xray
