#include "xray/scan/pipeline.hpp"

#include <cstdio>
#include <random>

#include "io/codec/bitshuffle.hpp"
#include "io/hdf5/eiger_writer.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "xray/engines.hpp"

namespace ringlet::xray::testing {
namespace {

using ringlet::testing::ScratchFolder;
using ringlet::testing::throws;

// Several bands, and neither whole blocks nor a multiple of 8 pixels.
constexpr Shape shape{211, 333};
constexpr std::size_t frame_count = 150;

class FileSource final : public FrameSource {
 public:
  explicit FileSource(const std::string& path) : file_(path) {}

  std::optional<ScanFrame> at(std::size_t position) const override {
    if (position >= file_.info().frames) return std::nullopt;
    return ScanFrame{file_, position};
  }

 private:
  io::FrameFile file_;
};

struct Collector final : PatternWriter {
  void write(const PatternBlock& block) override {
    EXPECT_EQ(block.first_row, next_row);
    next_row += block.patterns.frame_count();
    blocks.push_back(block);
  }
  void finish() override {}

  std::size_t next_row = 0;
  std::vector<PatternBlock> blocks;
};

class Pipeline : public OnEachEngine {
 protected:
  Pipeline() : pixels(shape.size() * frame_count) {
    std::mt19937 random(5);
    for (auto& pixel : pixels) pixel = random() % 5000 == 0 ? 65535 : random() % 8;
    integrators.emplace_back(tilted_geometry(shape), PlanOptions{.bins = 90},
                             options(ErrorModel::poisson));
  }

  /// `encode` may alter the chunk of a frame.
  template <class Encode>
  FileSource write_scan(Encode encode) const {
    io::EigerWriter writer(folder / "s_master.h5",
                           {.shape = shape,
                            .dtype = DType::uint16,
                            .frames = frame_count,
                            .frames_per_file = 50,
                            .pixel_size_x = 1e-3,
                            .pixel_size_y = 1e-3},
                           false);
    for (std::size_t frame = 0; frame < frame_count; ++frame) {
      writer.append(encode(
          frame, std::as_bytes(std::span(pixels).subspan(frame * shape.size(), shape.size()))));
    }
    writer.commit();
    return FileSource(folder / "s_master.h5");
  }

  FileSource write_scan() const {
    return write_scan([](std::size_t, auto bytes) { return io::encode_bitshuffle_lz4(bytes, 2); });
  }

  void expect_same_as_from_memory() const {
    const Patterns expected = integrators.front().integrate({pixels, shape});
    for (const PatternBlock& block : rows.blocks) {
      for (std::size_t row = 0; row < block.patterns.frame_count(); ++row) {
        if (block.missing[row] != 0) continue;
        ASSERT_TRUE(identical(expected, block.first_row + row, block.patterns, row));
      }
    }
  }

  ScratchFolder folder;
  std::vector<std::uint16_t> pixels;
  std::vector<Integrator> integrators;
  Collector rows;
};
RUN_ON_EACH_ENGINE(Pipeline);

TEST_P(Pipeline, GivesTheBitsOfFramesInMemoryFromAnyPositionOn) {
  rows.next_row = 7;
  const PipelineReport report =
      run_pipeline(write_scan(), integrators, rows, {.first_position = 7});
  EXPECT_EQ(report.frames, frame_count - 7);
  EXPECT_EQ(rows.next_row, frame_count);
  expect_same_as_from_memory();
}

TEST_P(Pipeline, TakesChunksThatAreReadInSeveralPieces) {
  std::mt19937 random(6);
  for (auto& pixel : pixels) pixel = static_cast<std::uint16_t>(random());
  const FileSource source =
      write_scan([](std::size_t, auto bytes) { return io::encode_bitshuffle_lz4(bytes, 2, 512); });
  EXPECT_EQ(run_pipeline(source, integrators, rows).frames, frame_count);
  expect_same_as_from_memory();
}

TEST_P(Pipeline, TakesBlocksOfAnySize) {
  const FileSource source = write_scan([](std::size_t frame, auto bytes) {
    return io::encode_bitshuffle_lz4(bytes, 2, frame < 40 ? 65536 : frame % 3 == 0 ? 1000 : 0);
  });
  EXPECT_EQ(run_pipeline(source, integrators, rows).frames, frame_count);
  expect_same_as_from_memory();
}

TEST_P(Pipeline, NamesADamagedFrameAndWritesNothingFromItOn) {
  const FileSource source = write_scan([](std::size_t frame, auto bytes) {
    std::vector<std::byte> chunk = io::encode_bitshuffle_lz4(bytes, 2);
    // The first block now starts with a match that has nothing to copy from.
    if (frame == 140) std::fill_n(chunk.begin() + 16, 3, std::byte{1});
    return chunk;
  });
  EXPECT_TRUE(throws<FileError>([&] { run_pipeline(source, integrators, rows); },
                                {"s_data_000003.h5", "frame 140", "damaged"}));
  EXPECT_GT(rows.next_row, 0U);
  EXPECT_LE(rows.next_row, 140U);
  expect_same_as_from_memory();
}

TEST_P(Pipeline, FlagsMissingFramesOnlyOnRequest) {
  write_scan();
  ASSERT_EQ(std::remove((folder / "s_data_000002.h5").c_str()), 0);
  const FileSource source(folder / "s_master.h5");
  Collector unused;
  EXPECT_TRUE(
      throws<FileError>([&] { run_pipeline(source, integrators, unused); }, {"s_data_000002.h5"}));
  EXPECT_EQ(run_pipeline(source, integrators, rows, {.skip_missing = true}).missing, 50U);
  const PatternBlock& block = rows.blocks.front();
  EXPECT_EQ(block.missing.at(49), 0U);
  EXPECT_EQ(block.missing.at(50), 1U);
  EXPECT_TRUE(near(block.patterns.count(50), std::vector<double>(90)));
  expect_same_as_from_memory();
}

TEST_P(Pipeline, StopsWhenAsked) {
  std::atomic<bool> stop = false;
  const PipelineOptions settings{.progress = [&](std::size_t) { stop = true; }, .stop = &stop};
  const PipelineReport report = run_pipeline(write_scan(), integrators, rows, settings);
  EXPECT_TRUE(report.stopped);
  EXPECT_EQ(rows.blocks.size(), 1U);
  EXPECT_EQ(report.frames, rows.next_row);
}

}  // namespace
}  // namespace ringlet::xray::testing
