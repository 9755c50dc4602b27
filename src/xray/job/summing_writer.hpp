#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "ringlet/xray/plan.hpp"
#include "xray/engine/pattern_data.hpp"
#include "xray/scan/pattern_writer.hpp"

namespace ringlet::xray {

/// Passes on every `frames` rows as one, with the intensity divided by `factor`.
///
/// The row is the pattern of the summed frame, so signals and variances add. Without monitors the
/// normalization is the mean over the frames that are present; with them it adds.
class SummingWriter final : public PatternWriter {
 public:
  /// The first block must start a group. `next` must outlive this.
  SummingWriter(PatternWriter& next, const Plan& plan, std::size_t frames, double factor);

  void write(const PatternBlock& block) override;

  /// Passes on a short last group, and finishes the next writer.
  void finish() override;

 private:
  void add(const PatternBlock& block, std::size_t row);
  void close_group(PatternData& data, std::size_t row, std::vector<std::uint32_t>& missing,
                   std::vector<double>& monitors);

  PatternWriter& next_;
  std::shared_ptr<const Axes> bins_;
  std::size_t frames_;
  double factor_;
  ErrorModel errors_ = ErrorModel::none;
  bool has_monitors_ = false;
  std::size_t next_row_ = 0;

  struct Group {
    std::size_t frames = 0;
    std::uint32_t missing = 0;
    std::size_t overloads = 0;
    double monitor = 0;
  } group_;
  std::vector<double> sums_;  // [Sum][bin]
};

}  // namespace ringlet::xray
