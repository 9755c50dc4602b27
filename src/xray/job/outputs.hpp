#pragma once

#include <sys/types.h>

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/output_file.hpp"
#include "xray/job/parts.hpp"
#include "xray/job/scan_plot.hpp"
#include "xray/scan/nexus_writer.hpp"

namespace ringlet::xray {

using FileIdentity = std::pair<dev_t, ino_t>;

/// All that is written of one product: a file for each row or NeXus, and a plot.
class Outputs final : public PatternWriter {
 public:
  /// Refuses outputs that cannot be written, are taken or would replace an input, and changes
  /// nothing. The parts must outlive this; their setups are not needed before identify().
  explicit Outputs(const Parts& parts);

  /// The run that is to be resumed, if there is one.
  const std::optional<NexusStatus>& earlier() const { return earlier_; }

  /// Notes what identifies the run, and refuses to resume another.
  void identify();

  /// Starts the files, given each part's plan, and returns the first row to write.
  std::size_t open(const std::vector<Plan>& plans, const std::string& device);

  /// Passes over rows that an earlier run has stored.
  void write(const PatternBlock& block) override;
  void finish() override;

  /// In place of finish(). Returns how many rows are kept for resuming.
  std::size_t suspend();

 private:
  /// A run that is resumed has drawn its plot or written its log before.
  bool may_replace() const { return options_.overwrite || earlier_.has_value(); }
  NexusRun nexus_run(const std::vector<Plan>& plans, const std::string& device) const;

  const Parts& parts_;
  const JobOptions& options_;  // of the first part, as are the inputs
  const Inputs& inputs_;
  OutputKind kind_;
  IfExists if_exists_;
  FrameSelection rows_;  // each row's first frame
  std::optional<NexusStatus> earlier_;
  std::map<FileIdentity, std::string> taken_;  // Files that the run would replace.
  std::string description_;
  std::unique_ptr<NexusWriter> nexus_;
  std::unique_ptr<PatternWriter> row_writer_;
  std::optional<ScanPlot> plot_;
  bool resumed_ = false;
};

}  // namespace ringlet::xray
