#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "xray/engine/markers.hpp"
#include "xray/engine/pattern_data.hpp"

// A photon counter's frames hold negative values only as markers, until someone subtracts a
// background from them.

namespace ringlet::xray {

/// Whether the answer of has_negative_data() matters for frames of this type.
bool may_have_negative_data(DType dtype, const MarkerRules& rules);

/// What the values of a frame are that the rules take for a counter's markers.
struct Negatives {
  enum Verdict { markers, data, unclear };

  Verdict verdict = markers;
  std::string doubt;  ///< what was seen if it is unclear, and the way out
};

/// For one frame. `mask` is uint8 or empty.
Negatives judge_negatives(const FrameView& frame, const MarkerRules& rules, const FrameView& mask);

/// The same, with an Error if it is unclear.
bool has_negative_data(const FrameView& frame, const MarkerRules& rules, const FrameView& mask);

/// The markers of that frame.
Markers markers_of(const FrameView& frame, MarkerRules rules, const FrameView& mask = {});

/// The pixels that each bin kept of a frame without negative data. Markers stay in their places,
/// so a frame that keeps the same ones needs no look at its values. Thread-safe.
class UsualCounts {
 public:
  bool matches(const PatternData& sums, std::size_t frame) const;
  void take(const PatternData& sums, std::size_t frame);

 private:
  struct Counts {
    std::vector<double> bins;
    double total = 0;
    double overloads = 0;
  };

  mutable std::mutex mutex_;
  std::shared_ptr<const Counts> counts_;
};

}  // namespace ringlet::xray
