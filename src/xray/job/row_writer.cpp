#include "xray/job/row_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <optional>

#include "core/parallel.hpp"
#include "ringlet/core/error.hpp"
#include "xray/geometry/pose.hpp"
#include "xray/job/output_names.hpp"
#include "xray/job/pattern_text.hpp"
#include "xray/job/row_formats.hpp"

namespace ringlet::xray {

RowWriter::RowWriter(const Part& part, const FrameSelection& rows, std::vector<std::string> header)
    : options_(part.options),
      inputs_(part.inputs),
      poses_(part.setup.poses),
      rows_(rows),
      header_(std::move(header)) {}

std::string RowWriter::content(const PatternBlock& block, std::size_t index) const {
  const std::size_t row = block.first_row + index;
  const std::size_t frame = rows_[row];
  const Inputs::Entry& entry = inputs_.entries()[inputs_.entry_of(frame)];
  const Patterns& patterns = block.patterns;

  std::vector<std::string> header{"input: " + entry.name, fmt::format("frame: {}", frame),
                                  fmt::format("frame in input: {}", frame - entry.first_frame)};
  if (options_.sum > 1) {
    const std::size_t left = inputs_.selection().count - row * options_.sum;
    header.push_back(fmt::format("summed frames: {}", std::min(options_.sum, left)));
  }
  if (!poses_.empty()) header.push_back("pose of this frame: " + to_string(poses_[frame]));
  if (block.missing[index] != 0) {
    header.push_back(fmt::format("missing frames: {}", block.missing[index]));
  }
  if (!block.monitors.empty()) {
    header.push_back(fmt::format("monitor value: {}", block.monitors[index]));
  }
  header.push_back(fmt::format("overloads: {}", patterns.overloads(index)));
  header.insert(header.end(), header_.begin(), header_.end());
  return encode_row(row_format(options_.output).value_or(RowFormat::table), options_,
                    {patterns, index, std::move(header)});
}

void RowWriter::write(const PatternBlock& block) {
  const std::size_t count = block.patterns.frame_count();
  if (options_.output.empty()) {
    std::vector<std::string> tables(count);
    parallel_for(count, [&](std::size_t i) { tables[i] = content(block, i); });
    for (std::size_t i = 0; i < count; ++i) {
      if (block.first_row + i > 0) options_.print("\n");
      options_.print(tables[i]);
    }
    return;
  }
  std::vector<std::optional<io::OutputFile>> staged(count);
  parallel_for(count, [&](std::size_t i) {
    io::OutputFile& file = staged[i].emplace(
        row_file_name(options_, inputs_, rows_, block.first_row + i), options_.overwrite);
    file.write(content(block, i));
    file.close();
  });
  for (std::optional<io::OutputFile>& file : staged) {
    if (file) files_.push_back(std::move(*file));
  }
}

void RowWriter::finish() {
  std::size_t done = 0;
  try {
    for (; done < files_.size(); ++done) files_[done].commit();
  } catch (const Error&) {
    // What replaced an older file stays, since that one is gone.
    for (std::size_t i = 0; i < done && !options_.overwrite; ++i) {
      std::remove(files_[i].path().c_str());
    }
    throw;
  }
}

}  // namespace ringlet::xray
