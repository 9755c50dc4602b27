#include <algorithm>
#include <deque>
#include <limits>
#include <map>
#include <mutex>

#include "core/pool.hpp"
#include "xray/opencl/stream.hpp"

namespace ringlet::xray {
namespace {

// The weights are read once per slice, which matters only when the frames need no upload.
constexpr std::size_t most_resident_frames = IntegrationKernels::most_frames;
constexpr std::size_t most_uploaded_frames = 16;

// One is prepared and one collected while a third runs.
constexpr std::size_t most_slices_in_flight = 3;

// For a work-group to add up a bin, and not a single work-item.
constexpr std::size_t fewest_runs_to_share = 8;

class OpenclEngine final : public Engine {
 public:
  OpenclEngine(const compute::Queue& queue, const PlanData& plan, const PixelTerms& terms)
      : queue_(queue),
        plan_(plan),
        real_(terms.normalization.dtype()),
        device_plan_(queue, plan, terms) {}

  void sum(const Batch& batch, PatternData& result) const override {
    const IntegrationKernels& kernels = kernels_for(batch);
    const std::size_t step = frames_per_slice(batch);
    // The caller may have enqueued the work that fills device frames.
    const bool resident = std::holds_alternative<compute::Buffer<std::byte>>(batch.pixels);
    const compute::Event ready = resident ? queue_.marker() : compute::Event();
    const ChunkDecoder* decoder = decoder_for(batch);
    const std::size_t slices = divide_up(batch.count, step);
    const std::size_t in_flight = std::min(slices, most_slices_in_flight);
    streams_.with([&](Streams& streams) {
      while (streams.size() < in_flight) streams.emplace_back(queue_);
      // Each turn collects a stream's last slice, then gives it the next.
      for (std::size_t turn = 0; turn < slices + in_flight; ++turn) {
        Stream& stream = streams[turn % in_flight];
        stream.collect(result, batch.times);
        if (turn >= slices) continue;
        const std::size_t count = std::min(step, batch.count - turn * step);
        stream.start({batch, turn * step, count, plan_, device_plan_, kernels, decoder, real_},
                     ready);
      }
    });
  }

  std::size_t scratch_bytes(const FrameView& frames) const override {
    const std::size_t held = std::min(frames.count(), most_slices_in_flight * most_uploaded_frames);
    const std::size_t staging = held * frames.frame_bytes();
    if (!queue_.device().unified_memory) return staging;
    return staging + plan_.bytes() + held * Stream::scratch_per_frame(device_plan_, real_);
  }

 private:
  using Streams = std::deque<Stream>;

  const ChunkDecoder* decoder_for(const Batch& batch) const {
    const std::size_t size = size_of(batch.dtype);
    if (!std::holds_alternative<StoredFrames>(batch.pixels) ||
        !ChunkDecoder::supports_element_size(size))
      return nullptr;
    const std::lock_guard lock(mutex_);
    return &decoders_.try_emplace(size, queue_.context(), size).first->second;
  }

  const IntegrationKernels& kernels_for(const Batch& batch) const {
    using Variance = KernelVariant::Variance;
    const bool dark = !device_plan_.dark.empty();
    Variance variance = batch.errors == ErrorModel::variance ? Variance::supplied : Variance::none;
    if (batch.errors == ErrorModel::poisson || batch.errors == ErrorModel::counts) {
      variance = dark ? Variance::before_dark : Variance::from_signal;
    }
    const KernelVariant variant{
        batch.dtype,
        real_,
        batch.variances.dtype(),
        variance,
        batch.markers.ranges().size(),
        batch.markers.first_overload().has_value(),
        dark,
        device_plan_.slot_count() < fewest_runs_to_share * plan_.bins->size(),
        batch.is_sifted()};
    const std::lock_guard lock(mutex_);
    auto found = kernels_.find(variant);
    if (found == kernels_.end()) {
      found = kernels_.emplace(variant, IntegrationKernels::build(queue_.context(), variant)).first;
    }
    return found->second;
  }

  std::size_t frames_per_slice(const Batch& batch) const {
    const compute::Device& device = queue_.device();
    const bool resident = std::holds_alternative<compute::Buffer<std::byte>>(batch.pixels);
    const std::size_t per_frame =
        Stream::scratch_per_frame(device_plan_, real_) * (batch.is_sifted() ? 3 : 1) +
        (resident ? 0 : plan_.shape.size() * size_of(batch.dtype)) + batch.variances.frame_bytes();
    // Several streams share the device with the plan and with the caller's own buffers.
    const std::size_t room = std::min(device.max_allocation, device.global_memory / 16);
    const std::size_t fitting = std::max<std::size_t>(room / per_frame, 1);
    return std::min(fitting < 4 ? fitting : fitting / 4 * 4,
                    resident ? most_resident_frames : most_uploaded_frames);
  }

  compute::Queue queue_;
  const PlanData& plan_;
  DType real_;
  DevicePlan device_plan_;
  mutable std::mutex mutex_;
  mutable std::map<KernelVariant, IntegrationKernels> kernels_;
  mutable std::map<std::size_t, ChunkDecoder> decoders_;
  mutable Pool<Streams> streams_;
};

}  // namespace

std::unique_ptr<Engine> make_opencl_engine(const compute::Queue& queue, const PlanData& plan,
                                           const PixelTerms& terms) {
  if (plan.shape.size() > std::numeric_limits<cl_uint>::max()) {
    throw ArgumentError("the OpenCL engine takes frames of fewer than 2^32 pixels, not " +
                        to_string(plan.shape));
  }
  return std::make_unique<OpenclEngine>(queue, plan, terms);
}

}  // namespace ringlet::xray
