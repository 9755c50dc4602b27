#include "io/pixel_info.hpp"

#include <algorithm>
#include <functional>

#include "io/frame_reader.hpp"

namespace ringlet::io {
namespace {

std::shared_ptr<const Frames> shared_image(Frames image) {
  return image.empty() ? nullptr : std::make_shared<const Frames>(std::move(image));
}

template <class Read>
Frames read_or_explain(const FrameFile& file, std::string& problem, Read read) {
  try {
    return read();
  } catch (const FileError& error) {
    const bool is_own = file.name().starts_with(error.path());
    problem = is_own ? error.cause() : error.what();
    return {};
  }
}

}  // namespace

PixelInfo value_info(const FrameFile& file) {
  const FrameFileInfo& info = file.info();
  PixelInfo values;
  values.file = file.name();
  values.detector = info.detector;
  values.dummy = info.dummy;
  values.saturation = info.saturation;
  values.underload = info.underload;
  values.stored_dtype = info.stored_dtype;
  const Instrument instrument = file.reader().instrument();
  values.wavelength = instrument.wavelength;
  values.wavelength_spread = instrument.wavelength_spread;
  return values;
}

PixelInfo read_pixel_info(const FrameFile& file) {
  const FrameReader& reader = file.reader();
  PixelInfo info = value_info(file);
  Frames mask = read_or_explain(file, info.mask_problem, [&] { return reader.pixel_mask(); });
  if (Frames gaps = reader.gaps(); mask.empty()) {
    mask = std::move(gaps);
  } else if (!gaps.empty()) {
    std::ranges::transform(mask.bytes(), gaps.bytes(), mask.bytes().begin(), std::bit_or());
  }
  info.mask = shared_image(std::move(mask));
  info.flat =
      shared_image(read_or_explain(file, info.flat_problem, [&] { return reader.pending_flat(); }));
  return info;
}

std::shared_ptr<const Frames> read_frame_masks(const FrameFile& file,
                                               std::span<const std::size_t> frames) {
  if (!file.reader().has_frame_masks()) return nullptr;
  const Shape shape = file.info().shape;
  Frames masks;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    Frames mask;
    try {
      mask = file.reader().frame_mask(frames[i]);
    } catch (const MissingFrameError&) {
      continue;  // Reading its pixels says so.
    }
    if (mask.empty()) continue;
    if (masks.empty()) {
      masks = Frames(DType::uint8, shape, frames.size());
      std::ranges::fill(masks.bytes(), std::byte{});
    }
    std::ranges::copy(mask.bytes(), masks.bytes().subspan(i * shape.size()).begin());
  }
  return shared_image(std::move(masks));
}

}  // namespace ringlet::io
