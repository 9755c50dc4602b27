#include <filesystem>

#include "io/vtk_points.hpp"
#include "particles/files/frame_writer.hpp"
#include "particles/set/transfer.hpp"

namespace ringlet::particles::detail {
namespace {

void write_frame(io::OutputFile& file, const WriterOptions& options) {
  SetState& set = state_of(options.simulation.particles());
  io::VtkPoints points{.count = set.size, .time = set.clock.time};
  for (const std::string& name : options.attributes) {
    const Attribute& attribute = set.at(name);
    // VTK's vectors have three components, also in a plane.
    const std::size_t lanes =
        attribute.components == set.options.dimensions ? 3 : attribute.components;
    const io::VtkArray array{name, attribute.present.type().dtype, lanes,
                             [&set, &attribute, lanes] { return download(set, attribute, lanes); }};
    if (name == "position") {
      points.positions = array;
    } else {
      points.arrays.push_back(array);
    }
  }
  io::write_vtk(file, points);
}

class LastFrameWriter final : public FrameWriter {
 public:
  explicit LastFrameWriter(const WriterOptions& options)
      : options_(options), file_(options.path, options.overwrite) {}

  void append() override {}

  void close() override {
    write_frame(file_, options_);
    file_.commit();
  }

 private:
  WriterOptions options_;
  io::OutputFile file_;
};

class SeriesWriter final : public FrameWriter {
 public:
  explicit SeriesWriter(const WriterOptions& options)
      : options_(options), list_(options.path, options.overwrite) {
    io::check_xml_name(std::filesystem::path(options.path).filename().string());
  }

  void append() override {
    const std::filesystem::path path = io::numbered_path(
        std::filesystem::path(options_.path).replace_extension(".vtp"), frames_.size());
    io::OutputFile& file = frames_.emplace_back(path, options_.overwrite);
    write_frame(file, options_);
    file.close();
    entries_.push_back({options_.simulation.time(), path.filename()});
  }

  void close() override {
    io::write_vtk_series(list_, entries_);
    for (io::OutputFile& file : frames_) file.commit();
    list_.commit();
  }

 private:
  WriterOptions options_;
  io::OutputFile list_;
  std::vector<io::OutputFile> frames_;
  std::vector<io::VtkSeriesEntry> entries_;
};

}  // namespace

std::unique_ptr<FrameWriter> vtk_series_writer(const WriterOptions& options) {
  return std::make_unique<SeriesWriter>(options);
}

std::unique_ptr<FrameWriter> vtk_last_frame_writer(const WriterOptions& options) {
  return std::make_unique<LastFrameWriter>(options);
}

}  // namespace ringlet::particles::detail
