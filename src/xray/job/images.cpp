#include "xray/job/images.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/parallel.hpp"
#include "core/visit.hpp"
#include "io/frame_reader.hpp"
#include "xray/engine/integrator_access.hpp"
#include "xray/scan/pipeline.hpp"

namespace ringlet::xray {
namespace {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

io::FrameFile open_image(std::string_view what, const std::string& name, Shape shape) {
  io::FrameFile file(name);
  if (file.info().shape == shape) return file;
  throw FileError(name, fmt::format("this {} is {} pixels, but the frames are {}; use one made for "
                                    "these frames",
                                    what, to_string(file.info().shape), to_string(shape)));
}

io::FrameFile open_single_image(std::string_view what, const std::string& name, Shape shape) {
  io::FrameFile file = open_image(what, name, shape);
  if (file.info().frames == 1) return file;
  throw FileError(
      name, fmt::format("holds {} frames, but the {} must be one image", file.info().frames, what));
}

void add_frames(const FrameView& frames, const Markers& markers, std::span<double> sums) {
  constexpr std::size_t piece = 1U << 16U;
  visit_dtype(frames.dtype(), [&]<class T>() {
    parallel_for(divide_up(sums.size(), piece), [&](std::size_t task) {
      const std::size_t end = std::min(sums.size(), (task + 1) * piece);
      for (std::size_t frame = 0; frame < frames.count(); ++frame) {
        const T* values = frames.slice(frame).values<T>().data();
        for (std::size_t i = task * piece; i < end; ++i) {
          const auto value = static_cast<double>(values[i]);
          sums[i] += markers.contains(value) ? no_value : value;
        }
      }
    });
  });
}

void add_file(const io::FrameFile& file, const Integrator& judge, std::span<double> sums) {
  const io::FrameFileInfo& info = file.info();
  const Markers markers = IntegratorAccess::markers(
      judge, info.dtype, {.markers = declared_markers(info), .saturation = info.saturation});
  const std::size_t batch = std::min<std::size_t>(thread_count(), 8);
  for (std::size_t first = 0; first < info.frames; first += batch) {
    add_frames(file.read(first, std::min(batch, info.frames - first)), markers, sums);
  }
  if (const Frames mask = file.pixel_mask(); !mask.empty()) {
    const std::span<const std::uint8_t> bad = mask.values<std::uint8_t>();
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = bad[i] != 0 ? no_value : sums[i];
  }
}

}  // namespace

Frames read_image(std::string_view what, const std::string& name, Shape shape) {
  return open_single_image(what, name, shape).read();
}

Frames read_correction(std::string_view what, const std::string& name, const Geometry& geometry,
                       std::optional<Dummy> dummy) {
  open_single_image(what, name, geometry.detector.shape);
  return average_images(what, {name}, geometry, dummy);
}

Frames average_images(std::string_view what, const std::vector<std::string>& inputs,
                      const Geometry& geometry, std::optional<Dummy> dummy) {
  if (inputs.empty()) return {};
  Integrator judge(geometry);
  judge.set_dummy(dummy);
  Frames mean(DType::float64, geometry.detector.shape);
  const std::span<double> sums = mean.values<double>();
  std::ranges::fill(sums, 0);
  std::size_t frames = 0;
  for (const std::string& name : io::expand_inputs(inputs)) {
    const io::FrameFile file = open_image(what, name, mean.shape());
    add_file(file, judge, sums);
    frames += file.info().frames;
  }
  for (double& sum : sums) sum /= static_cast<double>(frames);
  const bool divides = what != "dark";
  const auto usable = [&](double value) {
    return std::isfinite(value) && (value != 0 || !divides);
  };
  if (std::ranges::none_of(sums, usable)) {
    throw FileError(inputs.front(), fmt::format("this {} has no usable pixel", what));
  }
  return mean;
}

}  // namespace ringlet::xray
