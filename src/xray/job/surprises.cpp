#include "xray/job/surprises.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/visit.hpp"
#include "ringlet/core/error.hpp"
#include "xray/engine/integrator_access.hpp"
#include "xray/plan/mask.hpp"
#include "xray/plan/unit_traits.hpp"
#include "xray/scan/pipeline.hpp"

namespace ringlet::xray {
namespace {

using Notes = std::vector<std::string>;

// The first frame's unmasked pixels whose value passes `test`.
template <class Test>
std::size_t count_pixels(const Inputs& inputs, const Setup& setup, Test test) {
  const std::size_t entry = inputs.selected_entries().front();
  Frames frame;
  try {
    frame = inputs.open(entry).read(inputs.selection().first - inputs.entries()[entry].first_frame);
  } catch (const FileError&) {
    return 0;  // the scan reports it or skips it
  }
  const Frames mask = with_gaps(setup.geometry.detector, setup.mask);
  const std::uint8_t* masked = mask.empty() ? nullptr : mask.values<std::uint8_t>().data();
  const FrameView view = frame;
  return visit_dtype(view.dtype(), [&]<class T>() {
    const std::span<const T> values = view.values<T>();
    std::size_t count = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (test(static_cast<double>(values[i])) && (masked == nullptr || masked[i] == 0)) ++count;
    }
    return count;
  });
}

void check_negative_floats(const Inputs& inputs, const Setup& setup, Notes& notes) {
  io::FrameFileInfo info = inputs.first_file().info();
  if (info.dtype != DType::float32 && info.dtype != DType::float64) return;
  const Markers stated = info.dummy ? Markers(info.dtype, *info.dummy) : Markers();
  info.dummy.reset();
  std::optional<Dummy> negative = negative_markers(setup.geometry.detector);
  for (const Dummy& declared : declared_markers(info)) negative = declared;
  if (!negative) return;
  const double low = negative->value - negative->tolerance;
  const double high = negative->value + negative->tolerance;
  const std::size_t count = count_pixels(inputs, setup, [&](double value) {
    return value >= low && value <= high && value != std::floor(value) && !stated.contains(value);
  });
  if (count == 0) return;
  notes.push_back(fmt::format(
      "values from {} to {} are left out as this detector's markers, but {} in the first frame "
      "are not whole numbers; if they are data, name the real marker with --dummy",
      low, high, count));
}

void check_top_value(const Dummy& dummy, const Inputs& inputs, const Setup& setup, Notes& notes) {
  const DType dtype = inputs.first_file().info().dtype;
  const std::optional<double> top = Markers(dtype, {}, std::nullopt).first_overload();
  if (!top) return;
  Integrator judge(setup.geometry);
  judge.set_dummy(dummy);
  if (IntegratorAccess::markers(judge, dtype, {}).contains(*top)) return;
  const std::size_t count =
      count_pixels(inputs, setup, [limit = *top](double value) { return value == limit; });
  if (count == 0) return;
  notes.push_back(fmt::format(
      "with --dummy, the value {} counts as data, and the first frame has it in {} of its "
      "unmasked pixels; mask them, or leave out --dummy",
      *top, count));
}

void check_range(const JobOptions& options, const Setup& setup, Notes& notes) {
  const PlanOptions& plan = setup.plan;
  if (!traits(plan.unit).is_infinite_at_beam() || options.plan.range || !plan.edges.empty()) return;
  const Geometry& geometry = setup.geometry;
  const DetectorPoint beam = PixelMap(geometry).beam().value_or(DetectorPoint{-1, -1});
  const auto inside = [](double at, std::size_t size) {
    return at >= 0 && at < static_cast<double>(size);
  };
  const Shape shape = geometry.detector.shape;
  if (!inside(beam.column, shape.columns) || !inside(beam.row, shape.rows)) return;
  const std::size_t pixel =
      static_cast<std::size_t>(beam.row) * shape.columns + static_cast<std::size_t>(beam.column);
  const Frames mask = with_gaps(geometry.detector, setup.mask);
  if (setup.poses.empty() && !mask.empty() && mask.values<std::uint8_t>()[pixel] != 0) return;
  notes.push_back(fmt::format(
      "{} is infinite at the beam, which is on the detector, so the few pixels next to it set the "
      "range; choose one with --range",
      to_string(plan.unit)));
}

}  // namespace

Notes find_surprises(const JobOptions& options, const Inputs& inputs, const Setup& setup) {
  Notes notes;
  if (options.dummy) {
    check_top_value(*options.dummy, inputs, setup, notes);
  } else {
    check_negative_floats(inputs, setup, notes);
  }
  check_range(options, setup, notes);
  return notes;
}

}  // namespace ringlet::xray
