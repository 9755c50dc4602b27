#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "ringlet/xray/combine.hpp"
#include "xray/scan/pattern_writer.hpp"

namespace ringlet::xray {

/// Takes the same rows from each of several detectors in turn, and passes on their merged patterns
/// with the first one's monitors. Each detector finishes it.
class MergingWriter final : public PatternWriter {
 public:
  /// `next` must outlive this.
  MergingWriter(PatternWriter& next, std::size_t parts) : next_(next), parts_(parts) {}

  void write(const PatternBlock& block) override {
    blocks_.push_back(block);
    if (blocks_.size() < parts_) return;
    PatternBlock merged = blocks_.front();
    std::vector<Patterns> patterns{merged.patterns};
    for (std::size_t part = 1; part < parts_; ++part) {
      patterns.push_back(blocks_[part].patterns);
      for (std::size_t row = 0; row < merged.missing.size(); ++row) {
        merged.missing[row] += blocks_[part].missing.at(row);
      }
    }
    blocks_.clear();
    merged.patterns = merge(patterns);
    next_.write(merged);
  }

  void finish() override {
    if (++finished_ == parts_) next_.finish();
  }

 private:
  PatternWriter& next_;
  std::size_t parts_;
  std::size_t finished_ = 0;
  std::vector<PatternBlock> blocks_;
};

}  // namespace ringlet::xray
