#pragma once

#include <cstddef>

#include "xray/job/parts.hpp"

namespace ringlet::xray {

/// Which frames make each row of a job's output.
class RowOrigins {
 public:
  /// A row's first frame.
  struct Origin {
    const Inputs::Entry& file;
    std::size_t index;  ///< in that file
  };

  /// The parts must outlive this.
  explicit RowOrigins(const Parts& parts);

  std::size_t count() const { return first_frames_.count; }
  /// Counted over all inputs of the first part.
  const FrameSelection& first_frames() const { return first_frames_; }
  /// The frames of one part in a whole row.
  std::size_t group() const { return group_; }
  /// The same for this row, of which the last may be short. Missing frames count.
  std::size_t frames_in(std::size_t row) const;

  Origin at(std::size_t row, std::size_t part = 0) const;

 private:
  const Parts& parts_;
  std::size_t group_;
  FrameSelection first_frames_;
};

}  // namespace ringlet::xray
