#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "core/host_array.hpp"
#include "ringlet/xray/patterns.hpp"
#include "ringlet/xray/settings.hpp"
#include "xray/plan/axes.hpp"

namespace ringlet::xray {

/// The sums of a bin, in the order in which the engines store them.
enum class Sum { signal, variance, normalization, normalization_squared, count };
inline constexpr std::array all_sums{Sum::signal, Sum::variance, Sum::normalization,
                                     Sum::normalization_squared, Sum::count};
inline constexpr std::size_t sum_count = all_sums.size();

/// Keeps the memory of the last large result that was dropped, for the next. Fresh pages for the
/// sums take longer than a GPU needs to compute them. Thread-safe.
class SpareSums {
 public:
  HostArray<double> take(std::size_t size);
  void give(HostArray<double> sums);

  /// What it holds after it was given `size` sums.
  static std::size_t kept_bytes(std::size_t size);

 private:
  std::mutex mutex_;
  HostArray<double> spare_;
};

/// What an engine fills in. The sums start uninitialised.
struct PatternData {
  PatternData(std::shared_ptr<const Axes> axes, std::size_t frames, ErrorModel model,
              const std::shared_ptr<SpareSums>& spare = nullptr);
  PatternData(PatternData&&) = default;
  ~PatternData();

  static const PatternData& of(const Patterns& patterns) { return *patterns.data_; }

  std::size_t frame_count() const { return overloads.size(); }
  std::size_t offset(std::size_t frame, Sum which) const {
    return (frame * sum_count + static_cast<std::size_t>(which)) * bins->size();
  }
  std::span<double> sum(std::size_t frame, Sum which) {
    return {sums.data() + offset(frame, which), bins->size()};
  }
  std::span<const double> sum(std::size_t frame, Sum which) const {
    return {sums.data() + offset(frame, which), bins->size()};
  }

  /// Multiplies the normalization of one frame's pixels by `factor`.
  void normalize(std::size_t frame, double factor);

  Patterns finish() && { return Patterns(std::make_shared<const PatternData>(std::move(*this))); }

  std::shared_ptr<const Axes> bins;
  ErrorModel errors;
  bool robust = false;  ///< the sums are of chosen pixels, and so do not add up
  std::vector<std::uint32_t> overloads;
  HostArray<double> sums;  ///< [frame][Sum][bin]

 private:
  std::weak_ptr<SpareSums> spare_;
};

/// Puts `empty` where the frame has an empty bin. `values` has a place for each bin, or none.
void fill_empty_bins(const Patterns& patterns, std::size_t frame, double empty,
                     std::span<double> values);

}  // namespace ringlet::xray
