#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "io/output_file.hpp"
#include "xray/job/inputs.hpp"
#include "xray/job/scan_plot.hpp"
#include "xray/job/setup.hpp"
#include "xray/scan/nexus_writer.hpp"

namespace ringlet::xray {

/// All that a job writes: text or NeXus, and a plot.
class Outputs final : public PatternWriter {
 public:
  /// Refuses outputs that cannot be written, are taken or would replace an input, and changes
  /// nothing. The arguments must outlive this.
  Outputs(const JobOptions& options, const Inputs& inputs);

  /// The run that is to be resumed, if there is one.
  const std::optional<NexusStatus>& earlier() const { return earlier_; }

  /// Notes what identifies the run, and refuses to resume another.
  void identify(const Setup& setup);

  /// Starts the files and returns the first row to write.
  std::size_t open(const Setup& setup, const Plan& plan, const std::string& device);

  void write(const PatternBlock& block) override;
  void finish() override;

  /// In place of finish(). Returns how many rows are kept for resuming.
  std::size_t suspend();

 private:
  /// A run that is resumed has drawn its plot or written its log before.
  bool may_replace() const { return options_.overwrite || earlier_.has_value(); }
  NexusRun nexus_run(const Setup& setup, const Plan& plan, const std::string& device) const;

  const JobOptions& options_;
  const Inputs& inputs_;
  OutputKind kind_;
  IfExists if_exists_;
  FrameSelection rows_;  // each row's first frame
  std::optional<NexusStatus> earlier_;
  std::string description_;
  std::unique_ptr<NexusWriter> nexus_;
  std::unique_ptr<PatternWriter> text_;
  std::optional<ScanPlot> plot_;
  bool resumed_ = false;
};

}  // namespace ringlet::xray
