#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "io/output_file.hpp"
#include "xray/job/output_claim.hpp"
#include "xray/scan/pattern_writer.hpp"

namespace ringlet::xray {

/// Writes each row as a table or an image: into files that all appear in finish(), or to
/// the job's `print`.
class RowWriter final : public PatternWriter {
 public:
  /// `header` has the lines that all rows share. The other arguments must outlive this.
  RowWriter(const Parts& parts, const RowOrigins& rows, const OutputClaim& claim,
            std::vector<std::string> header);

  void write(const PatternBlock& block) override;
  void finish() override;

 private:
  std::vector<std::string> own_lines(const PatternBlock& block, std::size_t index) const;
  std::string content(const PatternBlock& block, std::size_t index) const;

  const Parts& parts_;
  const JobOptions& options_;
  const RowOrigins& rows_;
  const OutputClaim& claim_;
  std::vector<std::string> header_;
  std::vector<io::OutputFile> files_;
};

}  // namespace ringlet::xray
