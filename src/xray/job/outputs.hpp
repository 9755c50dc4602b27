#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "xray/job/output_claim.hpp"
#include "xray/job/scan_plot.hpp"
#include "xray/scan/nexus_writer.hpp"

namespace ringlet::xray {

/// All that is written of one product: a file for each row or NeXus, and a plot.
class Outputs final : public PatternWriter {
 public:
  /// Refuses what OutputClaim does, and changes nothing. The parts must outlive this; their setups
  /// are not needed before identify().
  explicit Outputs(const Parts& parts);

  /// The run that is to be resumed, if there is one.
  const std::optional<NexusStatus>& earlier() const { return claim_.earlier(); }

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
  NexusRun nexus_run(const std::vector<Plan>& plans, const std::string& device) const;
  std::vector<NexusInput> nexus_inputs() const;

  const Parts& parts_;
  const JobOptions& options_;  // of the first part, as are the inputs
  const Inputs& inputs_;
  OutputKind kind_;
  RowOrigins rows_;
  OutputClaim claim_;
  std::string description_;
  std::unique_ptr<NexusWriter> nexus_;
  std::unique_ptr<PatternWriter> row_writer_;
  std::optional<ScanPlot> plot_;
  bool resumed_ = false;
};

}  // namespace ringlet::xray
