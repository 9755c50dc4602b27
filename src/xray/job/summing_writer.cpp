#include "xray/job/summing_writer.hpp"

#include <algorithm>
#include <limits>

#include "xray/plan/plan_data.hpp"

namespace ringlet::xray {

SummingWriter::SummingWriter(PatternWriter& next, const Plan& plan, std::size_t frames,
                             double factor, Weights weights)
    : next_(next),
      bins_(PlanAccess::data(plan).bins),
      frames_(frames),
      factor_(factor),
      weights_(std::move(weights)),
      sums_(sum_count * bins_->size()) {}

void SummingWriter::write(const PatternBlock& block) {
  errors_ = PatternData::as_stored(block.patterns).errors;
  has_monitors_ = !block.monitors.empty();
  const std::size_t first_row = block.first_row / frames_;
  const std::size_t count = block.patterns.frame_count();
  PatternData data(bins_, (group_.frames + count) / frames_, errors_);
  data.robust = PatternData::as_stored(block.patterns).robust;
  std::vector<std::uint32_t> missing;
  std::vector<double> monitors;
  for (std::size_t row = 0; row < count; ++row) {
    add(block, row);
    if (group_.frames == frames_) close_group(data, missing.size(), missing, monitors);
  }
  next_row_ = first_row + missing.size();
  if (missing.empty()) return;
  next_.write({first_row, std::move(data).finish(), std::move(missing), std::move(monitors)});
}

void SummingWriter::finish() {
  if (group_.frames > 0) {
    PatternData data(bins_, 1, errors_);
    std::vector<std::uint32_t> missing;
    std::vector<double> monitors;
    close_group(data, 0, missing, monitors);
    next_.write({next_row_, std::move(data).finish(), std::move(missing), std::move(monitors)});
  }
  next_.finish();
}

void SummingWriter::add(const PatternBlock& block, std::size_t row) {
  ++group_.frames;
  if (block.missing[row] != 0) {
    ++group_.missing;
    return;
  }
  const Patterns& patterns = block.patterns;
  const double monitor = has_monitors_ ? block.monitors[row] : 1;
  const double own_weight = weights_ ? weights_(block.first_row + row) : 1;
  group_.monitor += monitor;
  group_.exposure += monitor * own_weight;
  group_.overloads += patterns.overloads(row);
  const auto accumulate = [&](Sum which, double weight) {
    const std::span<const double> values = PatternData::of(patterns, row).sum(row, which);
    double* sums = sums_.data() + static_cast<std::size_t>(which) * bins_->size();
    for (std::size_t bin = 0; bin < values.size(); ++bin) sums[bin] += values[bin] * weight;
  };
  accumulate(Sum::signal, 1);
  accumulate(Sum::variance, 1);
  accumulate(Sum::normalization, own_weight);
  accumulate(Sum::normalization_squared, own_weight / monitor);
  accumulate(Sum::count, 1);
}

void SummingWriter::close_group(PatternData& data, std::size_t row,
                                std::vector<std::uint32_t>& missing,
                                std::vector<double>& monitors) {
  const auto present =
      static_cast<double>(std::max<std::size_t>(group_.frames - group_.missing, 1));
  const auto store = [&](Sum which, double weight) {
    const double* sums = sums_.data() + static_cast<std::size_t>(which) * bins_->size();
    const std::span<double> target = data.sum(row, which);
    for (std::size_t bin = 0; bin < target.size(); ++bin) target[bin] = sums[bin] * weight;
  };
  store(Sum::signal, 1);
  store(Sum::variance, 1);
  const double scale = has_monitors_ ? 1 : 1 / static_cast<double>(frames_);
  store(Sum::normalization, scale);
  // A summed frame's pixels are divided by the summed exposure, whose square this brings in.
  store(Sum::normalization_squared, group_.exposure * scale * scale);
  store(Sum::count, 1 / present);
  data.normalize(row, factor_);
  data.overloads[row] = static_cast<std::uint32_t>(
      std::min<std::size_t>(group_.overloads, std::numeric_limits<std::uint32_t>::max()));
  missing.push_back(group_.missing);
  if (has_monitors_) monitors.push_back(group_.monitor);
  group_ = {};
  std::ranges::fill(sums_, 0);
}

}  // namespace ringlet::xray
