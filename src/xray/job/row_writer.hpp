#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/output_file.hpp"
#include "xray/job/parts.hpp"
#include "xray/scan/pattern_writer.hpp"

namespace ringlet::xray {

/// Writes each row as a table or an image: into files that all appear in finish(), or to
/// the job's `print`.
class RowWriter final : public PatternWriter {
 public:
  /// `rows` has each row's first frame, and `header` the lines that all rows share. The part must
  /// outlive this.
  RowWriter(const Part& part, const FrameSelection& rows, std::vector<std::string> header);

  void write(const PatternBlock& block) override;
  void finish() override;

 private:
  std::string content(const PatternBlock& block, std::size_t index) const;

  const JobOptions& options_;
  const Inputs& inputs_;
  const std::vector<Pose>& poses_;
  FrameSelection rows_;
  std::vector<std::string> header_;
  std::vector<io::OutputFile> files_;
};

}  // namespace ringlet::xray
