#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ringlet/core/frames.hpp"
#include "ringlet/xray/geometry.hpp"
#include "ringlet/xray/settings.hpp"
#include "ringlet/xray/unit.hpp"
#include "xray/scan/pattern_writer.hpp"

// A scan as an NXazint1d, NXazint2d or NXcanSAS file. It is written as "<path>.partial" and gets
// its name once it is whole.

namespace ringlet::xray {

/// What to do about an output, finished or not, that is already there.
enum class IfExists { refuse, overwrite, resume };

/// Where a row's first frame lies.
struct RowOrigin {
  std::string file;
  std::size_t index = 0;
};

/// The frames of one detector.
struct NexusInput {
  std::size_t name_bytes = 0;  ///< more than any file's name has
  /// For a row and the bytes that the name has, which in a resumed file are the first run's.
  std::function<RowOrigin(std::size_t, std::size_t)> origin;
};

/// Everything in the file but its rows.
struct NexusRun {
  std::size_t rows = 0;
  std::vector<double> centres;
  std::vector<double> edges;
  Unit unit = Unit::q_nm;
  std::vector<double> row_centres;  ///< of a cake's second axis; otherwise empty
  std::vector<double> row_edges;
  Unit row_unit = Unit::chi_deg;
  std::size_t covariance_lags = 0;
  bool cansas = false;
  Geometry geometry;
  std::vector<Pose> poses;  ///< of each frame, however many make a row; or none
  Precision precision = Precision::float32;

  bool errors = false;
  bool monitors = false;  ///< every block then has them
  bool sums = false;      ///< store the sums of each bin too
  bool solid_angle = false;
  bool polarization = false;

  /// Row i starts at frame first_frame + i * frame_step of the inputs.
  std::size_t first_frame = 0;
  std::size_t frame_step = 1;
  /// Of each detector, missing frames included.
  std::size_t frames_per_row = 1;
  std::size_t frames_in_last_row = 1;
  /// One, or those that are merged. Without any, rows do not record their files.
  std::vector<NexusInput> detectors;

  std::string device;
  std::string command;
  std::vector<std::string> inputs;
  /// A JSON object of all options and inputs that decide the numbers. Resuming needs an equal one.
  std::string description = "{}";

  /// Each may be empty. They are borrowed only while the writer is constructed.
  FrameView mask;
  FrameView dark;
  FrameView flat;
};

/// What an earlier run has left.
struct NexusStatus {
  std::string device;
  std::string description;
  std::size_t rows = 0;
  std::size_t stored_rows = 0;
  /// The output has its final name, and resuming has nothing to do.
  bool complete = false;
  std::size_t missing_frames = 0;  ///< in the stored rows
  bool overwrites = false;         ///< the run was told to
  int format = 0;
};

/// A quick look before any heavy work, which changes nothing. Throws the FileError that a writer
/// would for a path that is taken, in use or unfit. Returns something only if there is a run to
/// resume; an unfinished one goes before a complete one.
std::optional<NexusStatus> inspect_nexus(const std::string& path, IfExists if_exists);

/// Throws FileError, naming the keys that differ, unless the descriptions are equal.
void require_same_run(const std::string& path, const NexusStatus& earlier,
                      const std::string& description);

/// Failures are FileError. After one, or a kill at any moment, the file can be resumed.
class NexusWriter final : public PatternWriter {
 public:
  /// Resuming refuses another run's output, and starts afresh if there is none.
  NexusWriter(const std::string& path, const NexusRun& run, IfExists if_exists);
  /// Without finish(), keeps what was written for resuming. Leaves nothing if that is no row.
  ~NexusWriter() override;

  /// The row that the next block must start at. It equals the run's rows if only finish() is left.
  std::size_t next_row() const;

  void write(const PatternBlock& block) override;

  /// Makes all rows written so far safe, as when a run is stopped.
  void flush();

  void finish() override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Reads back the intensities of a complete output.
class NexusReader {
 public:
  explicit NexusReader(const std::string& path);
  ~NexusReader();

  std::size_t rows() const;
  std::span<const double> centres() const;
  std::span<const double> edges() const;
  /// That of a cake is [azimuth][bin].
  std::vector<double> intensity(std::size_t row) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ringlet::xray
