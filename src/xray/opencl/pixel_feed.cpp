#include "xray/opencl/pixel_feed.hpp"

#include <algorithm>
#include <cstring>

namespace ringlet::xray {

template <class T>
std::span<T> PixelFeed::stage(Staged<T>& staged, std::size_t size) {
  // Pinning is slow, and chunks differ a little in size.
  if (staged.host.size() < size) reserve(queue_, staged.host, size + size / 8);
  reserve(queue_, staged.device, staged.host.size());
  return staged.host.span().first(size);
}

void PixelFeed::feed(const FrameView& frames, StageTimes* times) {
  const std::span bytes(frames.data(), frames.count() * frames.frame_bytes());
  frames_to_check_ = 0;
  decoded_ = {};
  reserve(queue_, pixels_, bytes.size());
  if (queue_.device().unified_memory) {
    uploaded_ = queue_.write(pixels_, bytes);
    return;
  }
  // A driver copies pageable memory on one thread, several times slower than the bus.
  constexpr std::size_t piece = std::size_t{1} << 19;
  reserve(queue_, host_pixels_, bytes.size());
  parallel_for(divide_up(bytes.size(), piece), [&](std::size_t index) {
    const StageTimes::Scope timer(times, Stage::reading);
    const std::size_t start = index * piece;
    std::memcpy(host_pixels_.data() + start, bytes.data() + start,
                std::min(piece, bytes.size() - start));
  });
  uploaded_ = queue_.write_async(pixels_, host_pixels_.span().first(bytes.size()));
}

void PixelFeed::feed(StoredFrames frames, DType dtype, Shape shape, const ChunkDecoder* decoder,
                     StageTimes* times) {
  const std::span<cl_ulong> starts = stage(starts_, frames.size());
  std::size_t size = 0;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    starts[i] = size;
    size += round_up(frames[i].chunk.size, 64);
  }
  const std::span<std::byte> chunks = stage(chunks_, size);
  loaded_.resize(frames.size());
  parallel_for(frames.size(), [&](std::size_t i) {
    const StageTimes::Scope timer(times, Stage::reading, frames[i].chunk.size);
    loaded_[i].load(frames[i], dtype, shape, chunks.subspan(starts[i]));
  });

  const std::size_t frame_bytes = shape.size() * size_of(dtype);
  reserve(queue_, pixels_, frames.size() * frame_bytes);
  const io::BitshuffleLayout& layout = loaded_.front().layout();
  const auto like_first = [&](const LoadedChunk& chunk) {
    return chunk.layout().block_bytes == layout.block_bytes;
  };
  if (decoder == nullptr || !decoder->supports(layout) ||
      !std::ranges::all_of(loaded_, like_first)) {
    return decode_in_host(frame_bytes, times);
  }

  const std::span<io::BlockExtent> table = stage(table_, frames.size() * layout.blocks);
  for (std::size_t i = 0; i < frames.size(); ++i) {
    std::ranges::copy(loaded_[i].table(), table.data() + i * layout.blocks);
  }
  const std::span<cl_uint> status = stage(status_, frames.size());
  queue_.write_async(starts_.device, starts);
  queue_.write_async(table_.device, table);
  uploaded_ = queue_.write_async(chunks_.device, chunks);
  decoded_ = decoder->enqueue(queue_, layout, frames.size(), chunks_.device, starts_.device,
                              table_.device, pixels_, status_.device);
  queue_.read_async(status_.device, status);
  frames_to_check_ = frames.size();
}

void PixelFeed::decode_in_host(std::size_t frame_bytes, StageTimes* times) {
  frames_to_check_ = 0;
  decoded_ = {};
  reserve(queue_, host_pixels_, loaded_.size() * frame_bytes);
  parallel_for(loaded_.size(), [&](std::size_t i) {
    const StageTimes::Scope timer(times, Stage::reading);
    loaded_[i].decode(host_pixels_.span().subspan(i * frame_bytes, frame_bytes));
  });
  uploaded_ = queue_.write_async(pixels_, host_pixels_.span().first(loaded_.size() * frame_bytes));
}

void PixelFeed::require_sound() const {
  for (std::size_t i = 0; i < frames_to_check_; ++i) {
    if (status_.host.data()[i] != 0)
      loaded_[i].frame().throw_damaged("an LZ4 block does not decode");
  }
}

}  // namespace ringlet::xray
