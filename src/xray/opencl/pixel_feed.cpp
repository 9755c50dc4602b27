#include "xray/opencl/pixel_feed.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ringlet::xray {
namespace {

// Chunks differ a little in size, and growing a buffer is slow.
std::size_t with_slack(std::size_t size) {
  return size + size / 8;
}

}  // namespace

void charge(compute::Events& commands, Stage stage, StageTimes* times) {
  for (const compute::Event& command : commands) {
    if (times != nullptr) times->add(stage, command.duration());
  }
  commands.clear();
}

ChunkStaging::~ChunkStaging() {
  for (const Slot& slot : slots_) {
    if (cl_event upload = slot.uploaded.handle()) clWaitForEvents(1, &upload);
  }
}

ChunkStaging::Slot& ChunkStaging::next(const compute::Queue& queue, std::size_t size) {
  Slot& slot = slots_[turn_++ % slots_.size()];
  slot.uploaded.wait();
  if (slot.memory.size() < size) reserve(queue, slot.memory, with_slack(size));
  return slot;
}

template <class T>
std::span<T> PixelFeed::stage(Staged<T>& staged, std::size_t size) {
  reserve(queue_, staged.host, size);
  reserve(queue_, staged.device, size);
  return staged.host.span().first(size);
}

void PixelFeed::feed(const FrameView& frames, StageTimes* times) {
  const std::span bytes(frames.data(), frames.count() * frames.frame_bytes());
  reserve(queue_, pixels_, bytes.size());
  if (queue_.device().unified_memory) {
    uploads_ = {queue_.write(pixels_, bytes)};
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
  uploads_ = {queue_.write_async(pixels_, host_pixels_.span().first(bytes.size()))};
}

void PixelFeed::feed(StoredFrames frames, DType dtype, Shape shape, const ChunkDecoder* decoder,
                     StageTimes* times) {
  reserve(queue_, pixels_, frames.size() * shape.size() * size_of(dtype));
  if (decoder == nullptr) return decode_in_host(frames, dtype, shape, times);
  upload_chunks(frames, dtype, shape, times);
  const io::BitshuffleLayout& layout = loaded_.front().layout();
  const auto like_first = [&](const LoadedChunk& chunk) {
    return chunk.layout().block_bytes == layout.block_bytes;
  };
  if (!decoder->supports(layout) || !std::ranges::all_of(loaded_, like_first)) {
    return decode_in_host(frames, dtype, shape, times);
  }

  const std::span<io::BlockExtent> table = stage(table_, frames.size() * layout.blocks);
  for (std::size_t i = 0; i < frames.size(); ++i) {
    std::ranges::copy(loaded_[i].table(), table.data() + i * layout.blocks);
  }
  queue_.write_async(table_.device, table);
  decodes_ = {decoder->enqueue(queue_, layout, frames.size(), chunks_, starts_.device,
                               table_.device, pixels_, status_.device)};
  queue_.read_async(status_.device, status_.host.span().first(frames.size()));
  frames_to_check_ = frames.size();
}

void PixelFeed::upload_chunks(StoredFrames frames, DType dtype, Shape shape, StageTimes* times) {
  const std::span<cl_ulong> starts = stage(starts_, frames.size());
  stage(status_, frames.size());
  std::size_t size = 0;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    starts[i] = size;
    size += round_up(frames[i].chunk.size, 256);
  }
  if (chunks_.size() < size) reserve(queue_, chunks_, with_slack(size));
  queue_.write_async(starts_.device, starts);
  loaded_.resize(frames.size());
  uploads_.resize(frames.size());
  parallel_for(frames.size(), [&](std::size_t i) {
    staging_.with([&](ChunkStaging& staging) {
      ChunkStaging::Slot& slot = staging.next(queue_, frames[i].chunk.size);
      const std::span<std::byte> chunk = slot.memory.span().first(frames[i].chunk.size);
      const StageTimes::Scope timer(times, Stage::reading, chunk.size());
      loaded_[i].load(frames[i], dtype, shape, chunk);
      uploads_[i] = slot.uploaded = queue_.write_async(chunks_, chunk, {.offset = starts[i]});
      queue_.flush();
    });
  });
}

void PixelFeed::decode_in_host(StoredFrames frames, DType dtype, Shape shape, StageTimes* times) {
  const std::size_t frame_bytes = shape.size() * size_of(dtype);
  reserve(queue_, host_pixels_, frames.size() * frame_bytes);
  parallel_for(frames.size(), [&](std::size_t i) {
    const StageTimes::Scope timer(times, Stage::reading);
    HostArray<std::byte> room(frames[i].chunk.size);
    LoadedChunk chunk;
    chunk.load(frames[i], dtype, shape, room);
    chunk.decode(host_pixels_.span().subspan(i * frame_bytes, frame_bytes));
  });
  uploads_.push_back(
      queue_.write_async(pixels_, host_pixels_.span().first(frames.size() * frame_bytes)));
}

void PixelFeed::finish(StageTimes* times) {
  const std::size_t frames = std::exchange(frames_to_check_, 0);
  for (std::size_t i = 0; i < frames; ++i) {
    if (status_.host.data()[i] != 0)
      loaded_[i].frame().throw_damaged("an LZ4 block does not decode");
  }
  charge(uploads_, Stage::upload, times);
  charge(decodes_, Stage::device_decoding, times);
}

}  // namespace ringlet::xray
