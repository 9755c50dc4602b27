#include "xray/engine/pixel_terms.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "core/visit.hpp"
#include "xray/engine/markers.hpp"
#include "xray/geometry/sensor.hpp"
#include "xray/plan/mask.hpp"
#include "xray/plan/pixel_map.hpp"

namespace ringlet::xray {
namespace {

Markers markers_of(const Frames& image, const PlanData& plan, const std::optional<Dummy>& dummy) {
  return choose_markers(image.dtype(), dummy, std::get_if<Geometry>(&plan.recipe.source));
}

// Multiplies `line` by a row of `image`; a marker makes it 0.
void multiply_by_row(const Frames& image, std::size_t row, const Markers& markers, double* line) {
  const std::size_t columns = image.shape().columns;
  visit_dtype(image.dtype(), [&]<class T>() {
    const T* values = image.values<T>().data() + row * columns;
    for (std::size_t column = 0; column < columns; ++column) {
      const auto value = static_cast<double>(values[column]);
      line[column] *= markers.contains(value) ? 0 : value;
    }
  });
}

// Makes the product of the corrections, a row at a time.
class NormalizationRows {
 public:
  NormalizationRows(const PlanData& plan, const Corrections& corrections)
      : corrections_(corrections),
        columns_(plan.shape.columns),
        line_(round_up(columns_, PointGrid::padding)),
        factor_(line_.size()) {
    if (const auto* geometry = std::get_if<Geometry>(&plan.recipe.source)) {
      map_.emplace(*geometry);
      if (corrections.sensor_efficiency) optical_depth_ = optical_depth(*geometry);
    }
    if (corrections.flat) flat_markers_ = markers_of(*corrections.flat, plan, corrections.dummy);
  }

  const double* operator()(std::size_t row) {
    const DetectorPoint first{static_cast<double>(row) + 0.5, 0.5};
    if (corrections_.solid_angle) {
      map_->solid_angle({first, 1, columns_, line_.data()});
    } else {
      std::fill(line_.begin(), line_.end(), 1);
    }
    if (const auto& polarization = corrections_.polarization) {
      map_->polarization(polarization->factor, polarization->offset,
                         {first, 1, columns_, factor_.data()});
      for (std::size_t column = 0; column < columns_; ++column) line_[column] *= factor_[column];
    }
    if (corrections_.sensor_efficiency) {
      map_->sensor_efficiency(optical_depth_, {first, 1, columns_, factor_.data()});
      for (std::size_t column = 0; column < columns_; ++column) line_[column] *= factor_[column];
    }
    if (corrections_.flat) multiply_by_row(*corrections_.flat, row, flat_markers_, line_.data());
    for (const auto* image :
         {corrections_.absorption.get(), corrections_.solid_angle_image.get()}) {
      if (image != nullptr) multiply_by_row(*image, row, {}, line_.data());
    }
    return line_.data();
  }

 private:
  const Corrections& corrections_;
  std::size_t columns_;
  std::optional<PixelMap> map_;
  double optical_depth_ = 0;
  Markers flat_markers_;
  std::vector<double> line_;
  std::vector<double> factor_;
};

// Stores 0 for an unusable product. Returns whether a pixel with a weight has one.
template <class Real>
bool fill_normalization(const PlanData& plan, const Corrections& corrections, Real* normalization) {
  const std::size_t columns = plan.shape.columns;
  std::atomic<bool> any_unusable = false;
  parallel_for(plan.strips(), [&](std::size_t strip) {
    NormalizationRows product(plan, corrections);
    const std::size_t end = std::min(plan.shape.rows, (strip + 1) * tile_rows);
    for (std::size_t row = strip * tile_rows; row < end; ++row) {
      const double* line = product(row);
      for (std::size_t column = 0; column < columns; ++column) {
        const auto value = static_cast<Real>(line[column]);
        const bool usable = std::isnormal(value);
        normalization[row * columns + column] = usable ? value : 0;
        if (!usable && plan.uses(row, column)) any_unusable = true;
      }
    }
  });
  return any_unusable;
}

template <class Real>
void fill_dark(const PlanData& plan, const Corrections& corrections,
               std::span<const Real> normalization, std::span<Real> result) {
  constexpr Real unusable = std::numeric_limits<Real>::quiet_NaN();
  if (const auto& dark = corrections.dark) {
    // In a dark, 0 is what a good pixel reads.
    std::optional<Dummy> dummy = corrections.dummy;
    if (dummy && std::abs(dummy->value) <= dummy->tolerance) dummy.reset();
    const Markers markers = markers_of(*dark, plan, dummy);
    visit_dtype(dark->dtype(), [&]<class T>() {
      std::ranges::transform(dark->values<T>(), result.begin(), [&](T value) {
        return markers.contains(static_cast<double>(value)) ? unusable : static_cast<Real>(value);
      });
    });
  } else {
    std::fill(result.begin(), result.end(), 0);
  }
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (normalization[i] == 0 || !std::isfinite(result[i])) {
      result[i] = unusable;
    }
  }
}

template <class Real>
std::vector<NormalizationSums> sum_runs(const PlanData& plan, const Band& band,
                                        const Real* normalization) {
  std::vector<NormalizationSums> sums(band.run_count());
  const std::size_t across = plan.tiles_across();
  const std::size_t columns = plan.shape.columns;
  for (std::size_t tile = 0; tile + 1 < band.tile_runs.size(); ++tile) {
    const Real* corner = normalization + (band.first_strip + tile / across) * tile_rows * columns +
                         tile % across * tile_columns;
    for (std::size_t run = band.tile_runs[tile]; run < band.tile_runs[tile + 1]; ++run) {
      double plain = 0;
      double squared = 0;
      double count = 0;
      const std::size_t end = band.runs[run + 1].first_quad * quad_size;
      for (std::size_t i = band.runs[run].first_quad * quad_size; i < end; ++i) {
        const std::size_t pixel = band.pixels[i];
        const double weight = band.weights[i];
        const double term = weight * corner[pixel / tile_columns * columns + pixel % tile_columns];
        plain += term;
        squared += term * term;
        count += weight;
      }
      sums[run] = {plain, squared, count};
    }
  }
  return sums;
}

template <class Real>
void fill_terms(const PlanData& plan, const Corrections& corrections, PixelTerms& terms) {
  terms.normalization = Frames(dtype_of<Real>(), plan.shape);
  const std::span<Real> normalization = terms.normalization.values<Real>();
  if (fill_normalization(plan, corrections, normalization.data()) || corrections.dark) {
    terms.dark = Frames(dtype_of<Real>(), plan.shape);
    fill_dark<Real>(plan, corrections, normalization, terms.dark.values<Real>());
  }
  parallel_for(plan.bands.size(), [&](std::size_t band) {
    terms.run_sums[band] = sum_runs(plan, plan.bands[band], normalization.data());
  });
}

}  // namespace

PixelTerms::PixelTerms(const PlanData& plan, const Corrections& corrections, Precision precision)
    : run_sums(plan.bands.size()), slot_sums(plan.bands.size()) {
  const auto require = [&](std::string_view what, const std::shared_ptr<const Frames>& image) {
    if (image) require_image(what, *image, plan.shape);
  };
  require("dark", corrections.dark);
  require("flat", corrections.flat);
  require("absorption", corrections.absorption);
  require("solid angle", corrections.solid_angle_image);
  if (precision == Precision::float32) {
    fill_terms<float>(plan, corrections, *this);
  } else {
    fill_terms<double>(plan, corrections, *this);
  }
  for (std::size_t index = 0; index < plan.bands.size(); ++index) {
    const Band& band = plan.bands[index];
    slot_sums[index].resize(band.bins.size());
    for (std::size_t run = 0; run < band.run_count(); ++run) {
      NormalizationSums& total = slot_sums[index][band.runs[run].slot];
      for (std::size_t k = 0; k < total.size(); ++k) total[k] += run_sums[index][run][k];
    }
  }
}

std::size_t PixelTerms::bytes() const {
  std::size_t total = normalization.view().frame_bytes() + dark.view().frame_bytes();
  for (std::size_t band = 0; band < run_sums.size(); ++band) {
    total += (run_sums[band].size() + slot_sums[band].size()) * sizeof(NormalizationSums);
  }
  return total;
}

}  // namespace ringlet::xray
