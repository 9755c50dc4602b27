#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/frame_reader.hpp"
#include "io/input_name.hpp"
#include "xray/job/options.hpp"

namespace ringlet::xray {

using io::file_of;

/// Throws the same error, with its way out.
[[noreturn]] void suggest_skipping(const io::MissingFrameError& error);

/// The files that `options` names as masks, darks, flats and the like, and that hold nothing else.
std::vector<std::string> files_with_other_uses(const JobOptions& options);

/// The frames of many files, numbered through. Only a few files are open at a time, and packed
/// files of one frame are, where possible, not opened before it is wanted. Thread-safe.
class Inputs {
 public:
  struct Entry {
    std::string name;
    std::size_t first_frame = 0;
    std::size_t frames = 0;
    bool hdf5 = false;
    std::optional<Shape> shape;           ///< unknown for a file that has not been opened
    std::vector<std::string> data_files;  ///< as FrameReader gives them
    bool has_gaps = false;
    /// Why a half-written file could not be opened. It counts as many frames as the one before it.
    std::optional<io::MissingFrameError> unfinished;
  };

  /// Lists folders and counts frames, on all cores. Throws FileError, also if the selected frames
  /// differ in shape. Folders do not yield the files that `options` names for another use.
  explicit Inputs(const JobOptions& options);

  const std::vector<Entry>& entries() const { return entries_; }
  std::size_t total_frames() const { return entries_.back().first_frame + entries_.back().frames; }
  const FrameSelection& selection() const { return selection_; }
  /// The entries that hold a selected frame, in the order of the selection.
  const std::vector<std::size_t>& selected_entries() const { return selected_entries_; }

  /// The entry that holds a frame.
  std::size_t entry_of(std::size_t frame) const;
  /// With `skip_missing`, a half-written file opens as one whose frames are all missing.
  io::FrameFile open(std::size_t entry) const;
  /// The file of the first selected frame.
  io::FrameFile first_file() const { return open(selected_entries_.front()); }

  /// Throws the MissingFrameError of the first selected frame whose data file is absent, cut short
  /// or holds too few.
  void require_data_files() const;

 private:
  void count_frames(const FrameSlice& slice);
  void count_unfinished(const FrameSlice& slice);
  io::FrameFile stand_in(std::size_t entry, const io::MissingFrameError& cause) const;
  void select(const FrameSlice& slice);
  void keep(std::size_t entry, const io::FrameFile& file) const;

  bool skip_missing_;
  std::vector<Entry> entries_;
  FrameSelection selection_;
  std::vector<std::size_t> selected_entries_;
  mutable std::mutex mutex_;
  mutable std::vector<std::pair<std::size_t, io::FrameFile>> open_;  // the oldest first
};

}  // namespace ringlet::xray
