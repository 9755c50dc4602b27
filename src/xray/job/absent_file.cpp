#include "xray/job/absent_file.hpp"

#include <cmath>
#include <utility>

namespace ringlet::xray {
namespace {

class AbsentReader final : public io::FrameReader {
 public:
  AbsentReader(io::FrameFile model, io::MissingFrameError cause)
      : model_(std::move(model)), cause_(std::move(cause)) {}

  const io::FrameFileInfo& info() const override { return model_.info(); }
  Frames pixel_mask() const override { return model_.pixel_mask(); }
  Frames gaps() const override { return model_.reader().gaps(); }
  Frames pending_flat() const override { return model_.reader().pending_flat(); }
  io::Instrument instrument() const override { return model_.reader().instrument(); }
  bool has_gaps() const override { return true; }

  std::optional<io::Header> frame_header(std::size_t frame) const override {
    return model_.reader().frame_header(frame);
  }

  std::optional<std::vector<double>> read_series(const std::string& /*dataset*/) const override {
    return std::vector<double>(info().frames, NAN);
  }

  void read(std::size_t /*frame*/, std::span<std::byte> /*pixels*/) const override {
    throw io::MissingFrameError(cause_);
  }

  std::optional<io::StoredChunk> stored_chunk(std::size_t /*frame*/) const override {
    throw io::MissingFrameError(cause_);
  }

 private:
  io::FrameFile model_;
  io::MissingFrameError cause_;
};

}  // namespace

io::FrameFile absent_file(const std::string& name, io::FrameFile model,
                          const io::MissingFrameError& cause) {
  return {name, std::make_shared<const AbsentReader>(std::move(model), cause)};
}

}  // namespace ringlet::xray
