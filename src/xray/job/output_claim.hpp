#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "xray/job/row_origins.hpp"
#include "xray/scan/nexus_writer.hpp"
#include "xray/sinks/series.hpp"

namespace ringlet::xray {

/// The names that one product writes, and what becomes of the files that have them now.
class OutputClaim {
 public:
  /// Refuses outputs that cannot be written, are taken, or would replace an input or frames. It
  /// changes nothing. The arguments must outlive this; the setups are not needed before identify().
  OutputClaim(const Parts& parts, const RowOrigins& rows);

  IfExists if_exists() const;

  /// The run to resume, as this product's NeXus file has it.
  const std::optional<NexusStatus>& earlier() const { return earlier_; }

  /// The checks that need the setups. A file of one row can be resumed if it bears the mark `run`.
  void identify(const std::string& run);

  /// How many rows from the first on have their files from the run that is resumed.
  std::size_t stored_row_files() const;

  bool may_replace_row_file(const std::string& path) const;
  bool may_replace_plot() const;

  /// Removes the staged files that a killed run has left of these outputs.
  void remove_abandoned_parts() const;

  /// Removes the files of a replaced series that no row of this run renews.
  void remove_stale_files() const;

 private:
  void find_row_files();
  void find_run_to_resume();
  void try_outputs() const;

  const Parts& parts_;
  const JobOptions& options_;
  const RowOrigins& rows_;
  OutputKind kind_;
  std::optional<NexusStatus> earlier_;
  bool resumes_ = false;  // a NeXus file of either product
  bool overwrite_;        // as this run or the unfinished one was told
  Series series_;
  std::vector<std::string> taken_rows_;  // files of rows that exist
  std::vector<std::string> stale_;
  std::vector<std::string> taken_;  // all that the run would replace or remove
  std::set<std::string> resumed_rows_;
};

}  // namespace ringlet::xray
