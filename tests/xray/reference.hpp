#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "ringlet/xray/integrator.hpp"

// Integration the slow and plain way, in float64 and with none of the library's code.
namespace ringlet::xray::reference {

/// The unit's value at a point given in pixels.
double position(const Geometry& geometry, Unit unit, double row, double column);

struct Weight {
  std::size_t pixel;
  std::size_t bin;
  double share;
};

/// For units that grow from the beam. Full splitting must keep clear of the beam's own pixel.
std::vector<Weight> weights(const Geometry& geometry, const PlanOptions& options,
                            const std::vector<double>& edges);

double solid_angle(const Geometry& geometry, std::size_t pixel);
double polarization(const Geometry& geometry, const Polarization& polarization, std::size_t pixel);

/// One frame. A pixel is left out if its raw value is NaN.
struct Pixels {
  std::vector<double> raw;
  std::vector<double> dark;
  std::vector<double> normalization;
  std::vector<double> variance;
};

struct Sums {
  std::vector<double> signal, variance, normalization, normalization_squared, count;
};

Sums sum(const std::vector<Weight>& weights, std::size_t bins, const Pixels& pixels,
         ErrorModel errors);

}  // namespace ringlet::xray::reference
