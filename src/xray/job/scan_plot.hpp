#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/output_file.hpp"
#include "xray/job/options.hpp"

namespace ringlet::xray {

/// Draws one pattern as a line with its error band, and several as a waterfall. Neighbouring rows
/// and bins are averaged down to what a picture can show, so the memory is bounded. Cakes
/// are drawn as their mean.
class ScanPlot {
 public:
  /// `rows` has each row's first frame.
  ScanPlot(std::string title, const Plan& plan, const PlanOptions& options,
           const FrameSelection& rows);

  /// `sigma` may be empty.
  void add(std::size_t row, std::span<const double> intensity, std::span<const double> sigma);

  void draw(io::OutputFile& file) const;

 private:
  void draw_line(io::OutputFile& file) const;
  void draw_waterfall(io::OutputFile& file) const;
  void draw_cake(io::OutputFile& file) const;
  void add_to_mean(std::size_t cell, double intensity);

  std::string title_;
  Plan plan_;
  std::string label_;
  std::optional<Unit> row_unit_;  // of a cake
  bool is_to_scale_;
  bool logarithmic_;
  FrameSelection rows_;
  std::size_t height_;
  std::size_t bins_per_column_;
  std::size_t width_;
  std::vector<double> intensity_;  // of a single pattern
  std::vector<double> sigma_;
  std::vector<float> means_;  // of a waterfall, [height][width], or of each bin of a cake
  std::vector<std::uint32_t> counts_;
};

}  // namespace ringlet::xray
