// The bins that hold a detector's pixels in all its poses.

#include <algorithm>
#include <cmath>
#include <set>

#include "ringlet/core/error.hpp"
#include "ringlet/xray/combine.hpp"
#include "xray/geometry/pose.hpp"
#include "xray/plan/mask.hpp"
#include "xray/plan/splitter.hpp"
#include "xray/plan/unit_traits.hpp"

namespace ringlet::xray {
namespace {

// A flat detector of the same size in one tile of pixels, which takes microseconds to map.
Geometry outline_of(const Geometry& geometry) {
  const Detector& detector = geometry.detector;
  const auto pitch = [](double pixel, std::size_t count, std::size_t fewer) {
    return pixel * static_cast<double>(count) / static_cast<double>(fewer);
  };
  return {{.pixel1 = pitch(detector.pixel1, detector.shape.rows, tile_rows),
           .pixel2 = pitch(detector.pixel2, detector.shape.columns, tile_columns),
           .shape = {tile_rows, tile_columns}}};
}

// What the outline spans in each pose, but nothing in one that repeats the last.
std::vector<Range> outline_extents(const Geometry& geometry, std::span<const Pose> poses,
                                   const PlanOptions& axis) {
  const UnitTraits& unit = traits(axis.unit);
  // The other units of q rise or fall with it, but some are infinite at the beam.
  const PlanOptions probe{
      .unit = unit.is_radial() && unit.needs_wavelength() ? Unit::q_nm : unit.unit,
      .split = Split::full,
      .rows = unit.is_grazing() ? std::nullopt : std::optional(Rows()),
      .grazing = axis.grazing};
  const Geometry outline = outline_of(geometry);
  const Tile all(outline.detector.shape, {}, 0, 0);
  std::vector<Range> extents(poses.size(), no_extent);
  constexpr std::size_t step = 64;
  parallel_for(divide_up(poses.size(), step), [&](std::size_t task) {
    for (std::size_t k = task * step; k < std::min(poses.size(), (task + 1) * step); ++k) {
      if (k > 0 && poses[k] == poses[k - 1]) continue;
      extents[k] = make_splitter(with_pose(outline, poses[k]), probe)->extent(all);
    }
  });
  return extents;
}

Range range_over(const Geometry& geometry, std::span<const Pose> poses, const PlanOptions& axis,
                 const FrameView& mask) {
  if (const double turn = traits(axis.unit).turn(); turn != 0) {
    return axis.cut_at_zero ? Range{0, turn} : Range{-turn / 2, turn / 2};
  }
  const std::vector<Range> outlines = outline_extents(geometry, poses, axis);
  const auto lowest = std::ranges::min_element(outlines, {}, &Range::low);
  const auto highest = std::ranges::max_element(outlines, {}, &Range::high);
  // Of those that hold the beam, this one resolves the smallest angles.
  const auto finest = std::ranges::min_element(
      outlines, {}, [](const Range& range) { return std::abs(range.high); });
  Range extent = no_extent;
  for (const auto& found : std::set{lowest, highest, finest}) {
    const Pose& pose = poses[static_cast<std::size_t>(found - outlines.begin())];
    widen(extent, pixel_extent(*make_splitter(with_pose(geometry, pose), axis),
                               geometry.detector.shape, mask));
  }
  // A beam that moves may come nearer to a pixel's centre in any other pose.
  const bool meets_beam = !traits(axis.unit).is_signed() && lowest->low < 1e-9 * lowest->high;
  if (meets_beam && count_stops(poses) > 1 && !axis.logarithmic &&
      !traits(axis.unit).is_infinite_at_beam()) {
    extent.low = 0;
  }
  return default_range(extent, axis);
}

}  // namespace

PlanOptions shared_bins(const Geometry& geometry, std::span<const Pose> poses, PlanOptions options,
                        const FrameView& mask) {
  if (poses.empty()) throw ArgumentError("there are no poses to share bins");
  if (geometry.detector.shape.size() == 0) {
    throw ArgumentError("the detector's shape is not known; set it with with_frame_shape");
  }
  validate(options);
  validate(geometry, poses);
  const Frames masked = with_gaps(geometry.detector, mask);
  if (!options.range && options.edges.empty()) {
    options.range = range_over(geometry, poses, options, masked);
  }
  if (options.rows && !options_of_rows(options).range) {
    const Range range = range_over(geometry, poses, options_of_rows(options), masked);
    options.rows->range = range;
  }
  return options;
}

}  // namespace ringlet::xray
