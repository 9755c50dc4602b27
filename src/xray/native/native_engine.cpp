#include <algorithm>

#include "core/pool.hpp"
#include "ringlet/core/error.hpp"
#include "xray/engine/engine.hpp"
#include "xray/native/strip_kernel.hpp"
#include "xray/native/strip_reader.hpp"

namespace ringlet::xray {
namespace {

// Bins per task when the bands' sums are added up.
constexpr std::size_t bins_per_task = 256;

// What is left of a bin's count after all its pixels were taken away is rounding below this share.
constexpr double empty_share = 1e-12;

// Adds the part of a band's sums that belongs to bins [first, end) to `totals`, which start there.
void add_band(const Band& band, PassSums& sums, std::size_t first, std::size_t end,
              PassSums& totals) {
  const auto add = [](double* to, const double* from, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) to[i] += from[i];
  };
  auto slot =
      static_cast<std::size_t>(std::ranges::lower_bound(band.bins, first) - band.bins.begin());
  for (; slot < band.bins.size() && band.bins[slot] < end; ++slot) {
    const std::size_t place = band.bins[slot] - first;
    add(totals.measured(place), sums.measured(slot), 2 * sums.width);
    if (sums.has_lost(slot)) add(totals.lost(place), sums.lost(slot), 3 * sums.width);
  }
}

class NativeEngine final : public Engine {
 public:
  NativeEngine(const PlanData& plan, const PixelTerms& terms) : plan_(plan), terms_(terms) {}

  void sum(const Batch& batch, PatternData& result) const override {
    if (std::holds_alternative<compute::Buffer<std::byte>>(batch.pixels)) {
      throw ArgumentError("frames in device memory need an integrator with that device's queue");
    }
    const auto sum_pass = [&](std::size_t pass) {
      const std::size_t first = pass * most_pass_frames;
      const Frameset frames{batch, first, std::min(most_pass_frames, batch.count - first), result};
      workspaces_.with([&](Workspace& workspace) { sum_frames(frames, workspace); });
    };
    // A large frame gives every core bands of its own; small ones need several passes at once.
    const std::size_t passes = divide_up(batch.count, most_pass_frames);
    const std::size_t at_once = std::min(passes, divide_up(2 * thread_count(), plan_.bands.size()));
    parallel_for(at_once, [&](std::size_t start) {
      for (std::size_t pass = start; pass < passes; pass += at_once) sum_pass(pass);
    });
  }

 private:
  // The frames of one pass.
  struct Frameset {
    const Batch& batch;
    std::size_t first;
    std::size_t count;
    PatternData& result;
  };

  struct Workspace {
    std::vector<PassSums> bands;
    std::vector<double> means;
    PassFrames frames;
  };

  void sum_frames(const Frameset& frames, Workspace& workspace) const {
    workspace.frames.load(frames.batch, plan_.shape, frames.first, frames.count);
    sum_bands(frames, nullptr, workspace);
    for_each_total(workspace, [&](std::size_t bin, std::size_t place, PassSums& totals) {
      store_sums(frames, bin, place, totals);
    });
    for (std::size_t frame = 0; frame < frames.count; ++frame) {
      std::uint32_t& overloads = frames.result.overloads[frames.first + frame];
      for (const PassSums& band : workspace.bands) overloads += band.overloads[frame];
    }
    if (frames.batch.errors == ErrorModel::azimuthal) sum_deviations(frames, workspace);
  }

  void sum_deviations(const Frameset& frames, Workspace& workspace) const {
    const std::size_t width = pass_width(frames.count);
    workspace.means.assign(plan_.bins->size() * width, 0);
    for (std::size_t frame = 0; frame < frames.count; ++frame) {
      const auto signal = frames.result.sum(frames.first + frame, Sum::signal);
      const auto normalization = frames.result.sum(frames.first + frame, Sum::normalization);
      for (std::size_t bin = 0; bin < signal.size(); ++bin) {
        if (normalization[bin] != 0)
          workspace.means[bin * width + frame] = signal[bin] / normalization[bin];
      }
    }
    sum_bands(frames, workspace.means.data(), workspace);
    for_each_total(workspace, [&](std::size_t bin, std::size_t place, PassSums& totals) {
      for (std::size_t frame = 0; frame < frames.count; ++frame) {
        frames.result.sum(frames.first + frame, Sum::variance)[bin] =
            totals.measured(place)[width + frame];
      }
    });
  }

  void sum_bands(const Frameset& frames, const double* means, Workspace& workspace) const {
    const Batch& batch = frames.batch;
    const Pass pass{
        plan_, terms_, batch.dtype, batch.markers, batch.errors, batch.variances.dtype(), means};
    workspace.bands.resize(plan_.bands.size());
    parallel_for(plan_.bands.size(), [&](std::size_t index) {
      const StageTimes::Scope timer(batch.times, Stage::processor);
      const Band& band = plan_.bands[index];
      PassSums& sums = workspace.bands[index];
      sums.reset(band.bins.size(), pass_width(frames.count));
      readers_.with([&](StripReader& reader) {
        reader.start(workspace.frames, band.first_strip);
        for (std::size_t strip = 0; strip < band.strips; ++strip) {
          sum_strip(pass, index, strip, reader.next(), sums);
        }
      });
    });
  }

  // Adds up the bands, in their order, and calls `store(bin, place, totals)` for each bin.
  template <class Store>
  void for_each_total(Workspace& workspace, const Store& store) const {
    const std::size_t bins = plan_.bins->size();
    parallel_for(divide_up(bins, bins_per_task), [&](std::size_t task) {
      const std::size_t first = task * bins_per_task;
      const std::size_t end = std::min(bins, first + bins_per_task);
      totals_.with([&](PassSums& totals) {
        totals.reset(end - first, workspace.bands.front().width);
        for (std::size_t band = 0; band < plan_.bands.size(); ++band) {
          add_band(plan_.bands[band], workspace.bands[band], first, end, totals);
        }
        for (std::size_t bin = first; bin < end; ++bin) store(bin, bin - first, totals);
      });
    });
  }

  void store_sums(const Frameset& frames, std::size_t bin, std::size_t place,
                  PassSums& totals) const {
    const NormalizationSums& whole = terms_.bin_sums[bin];
    const double* measured = totals.measured(place);
    const double* lost = totals.lost(place);
    for (std::size_t frame = 0; frame < frames.count; ++frame) {
      const auto store = [&](Sum which, double value) {
        frames.result.sum(frames.first + frame, which)[bin] = value;
      };
      const auto left = [&](std::size_t k) { return whole[k] - lost[k * totals.width + frame]; };
      const bool empty = left(2) <= whole[2] * empty_share;
      store(Sum::signal, empty ? 0 : measured[frame]);
      store(Sum::variance, empty ? 0 : measured[totals.width + frame]);
      store(Sum::normalization, empty ? 0 : left(0));
      store(Sum::normalization_squared, empty ? 0 : std::max(left(1), 0.0));
      store(Sum::count, empty ? 0 : left(2));
    }
  }

  const PlanData& plan_;
  const PixelTerms& terms_;
  mutable Pool<Workspace> workspaces_;
  mutable Pool<PassSums> totals_;
  mutable Pool<StripReader> readers_;
};

}  // namespace

std::unique_ptr<Engine> make_native_engine(const PlanData& plan, const PixelTerms& terms) {
  return std::make_unique<NativeEngine>(plan, terms);
}

}  // namespace ringlet::xray
