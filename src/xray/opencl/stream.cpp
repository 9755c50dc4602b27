#include "xray/opencl/stream.hpp"

#include <algorithm>
#include <limits>
#include <thread>

#include "core/visit.hpp"

namespace ringlet::xray {
namespace {

// The Markers of integrate.cl.
template <class T>
struct KernelMarkers {
  explicit KernelMarkers(const Markers& markers)
      : first_overload(bound(markers.first_overload().value_or(0))) {
    for (std::size_t i = 0; i < markers.ranges().size(); ++i) {
      low[i] = bound(markers.ranges()[i].low);
      high[i] = bound(markers.ranges()[i].high);
    }
  }

  // The top of a 64-bit type is rounded past its end as a double.
  static T bound(double value) {
    constexpr T top = std::numeric_limits<T>::max();
    return value >= static_cast<double>(top) ? top : static_cast<T>(value);
  }

  T first_overload;
  std::array<T, Markers::most_ranges> low{};
  std::array<T, Markers::most_ranges> high{};
};

}  // namespace

Stream::Stream(const compute::Queue& queue)
    : queue_(queue.context(), {.profiler = queue.profiler(), .timing = true}),
      pixels_(queue_),
      variances_(queue_) {}

Stream::~Stream() {
  // Transfers may still be using the pinned memory if an error cut a batch short.
  clFinish(queue_.handle());
}

std::size_t Stream::scratch_per_frame(const DevicePlan& plan, DType real) {
  return (plan.slot_count() + plan.bin_slots.size()) * sum_count * size_of(real);
}

void Stream::start(const Slice& slice, const compute::Event& ready) {
  const std::size_t lanes = round_up(slice.count, 4) * slice.device_plan.slot_count();
  const std::size_t sum_bytes =
      slice.count * sum_count * slice.plan.bins->size() * size_of(slice.real);
  reserve(queue_, run_sums_, 2 * lanes * size_of(slice.real));
  reserve(queue_, kept_, 3 * lanes * size_of(slice.real));
  reserve(queue_, spoiled_, lanes / 4);
  reserve(queue_, sums_, sum_bytes);
  reserve(queue_, host_sums_, sum_bytes);
  reserve(queue_, overloads_, slice.count);
  reserve(queue_, host_overloads_, slice.count);

  const Batch& batch = slice.batch;
  queue_.fill_async(overloads_, 0, {.after = {ready}});
  if (!batch.variances.empty())
    variances_.feed(batch.variances.slice(slice.first, slice.count), batch.times);
  if (const auto* frames = std::get_if<FrameView>(&batch.pixels)) {
    pixels_.feed(frames->slice(slice.first, slice.count), batch.times);
    enqueue_sums(slice, pixels_.pixels(), 0);
  } else if (const auto* stored = std::get_if<StoredFrames>(&batch.pixels)) {
    pixels_.feed(stored->subspan(slice.first, slice.count), batch.dtype, slice.plan.shape,
                 slice.decoder, batch.times);
    enqueue_sums(slice, pixels_.pixels(), 0);
  } else {
    enqueue_sums(slice, std::get<compute::Buffer<std::byte>>(batch.pixels), slice.first);
  }
  queue_.read_async(overloads_, host_overloads_.span().first(slice.count));
  downloaded_ = queue_.read_async(sums_, host_sums_.span().first(sum_bytes));
  queue_.flush();
  first_ = slice.first;
  count_ = slice.count;
  real_ = slice.real;
}

void Stream::enqueue_sums(const Slice& slice, const compute::Buffer<std::byte>& pixels,
                          std::size_t first) {
  const DevicePlan& plan = slice.device_plan;
  const IntegrationKernels& kernels = slice.kernels;
  const auto frames = static_cast<cl_uint>(slice.count);
  const auto rows = static_cast<cl_uint>(slice.plan.shape.rows);
  const auto columns = static_cast<cl_uint>(slice.plan.shape.columns);
  const auto bins = static_cast<cl_uint>(slice.plan.bins->size());
  const cl_float floor = slice.batch.errors == ErrorModel::poisson ? 1 : 0;
  const compute::Launch over_tiles = kernels.over_tiles(queue_.device(), plan.tile_count());
  const auto sum_bins = [&](cl_int deviations) {
    kernels_.push_back(kernels.sum_bins(queue_, kernels.over_bins(queue_.device(), bins, frames),
                                        frames, bins, plan.bin_slots, plan.slot_sums, run_sums_,
                                        spoiled_, kept_, deviations, sums_));
  };
  visit_dtype(slice.batch.dtype, [&]<class T>() {
    const KernelMarkers<T> markers(slice.batch.markers);
    kernels_.push_back(kernels.sum_tiles(
        queue_, over_tiles, pixels, cl_ulong{first}, frames, rows, columns, markers, plan.used,
        plan.tile_runs, plan.runs, plan.run_pixels, plan.run_weights, plan.normalization, plan.dark,
        variances_.pixels(), floor, run_sums_, spoiled_, kept_, overloads_));
    sum_bins(0);
    if (slice.batch.errors != ErrorModel::azimuthal) return;
    kernels_.push_back(kernels.sum_deviations(
        queue_, over_tiles, pixels, cl_ulong{first}, frames, rows, columns, markers, plan.used,
        plan.tile_runs, plan.runs, plan.run_pixels, plan.run_weights, plan.normalization, plan.dark,
        plan.slot_bins, bins, sums_, run_sums_));
    sum_bins(1);
  });
}

void Stream::collect(PatternData& result, StageTimes* times) {
  if (count_ == 0) return;
  // Some drivers wait by spinning, which in a scan would take a core from reading.
  while (times != nullptr && !downloaded_.done())
    std::this_thread::sleep_for(std::chrono::microseconds(30));
  downloaded_.wait();
  pixels_.finish(times);
  variances_.finish(times);
  charge(kernels_, Stage::device_integration, times);
  const std::size_t per_frame = sum_count * result.bins->size();
  const std::size_t frames_per_task = divide_up(16384, per_frame);
  parallel_for(divide_up(count_, frames_per_task), [&](std::size_t task) {
    const std::size_t start = task * frames_per_task * per_frame;
    const std::size_t size = std::min(frames_per_task * per_frame, count_ * per_frame - start);
    double* target = result.sums.data() + first_ * per_frame + start;
    if (real_ == DType::float32) {
      std::copy_n(reinterpret_cast<const float*>(host_sums_.data()) + start, size, target);
    } else {
      std::copy_n(reinterpret_cast<const double*>(host_sums_.data()) + start, size, target);
    }
  });
  std::copy_n(host_overloads_.data(), count_, result.overloads.data() + first_);
  count_ = 0;
}

}  // namespace ringlet::xray
