#pragma once

#include <numbers>
#include <string_view>

#include "ringlet/xray/geometry.hpp"
#include "ringlet/xray/unit.hpp"

namespace ringlet::xray {

/// The function of a pixel's place that a unit scales.
enum class Quantity {
  q,
  two_theta,
  radius,
  d,
  q_squared,
  chi,
  qx,
  qy,
  log_q,
  log1p_q,
  arcsinh_q,
  qip,
  qoop
};

struct UnitTraits {
  Unit unit;
  std::string_view name;
  std::string_view label;  ///< for a plot's axis
  Quantity quantity;
  double q_scale;  ///< turns q in 1/m into the q that the quantity is taken of; 0 if it uses no q
  double scale;    ///< applied last

  bool needs_wavelength() const { return q_scale != 0; }
  bool is_infinite_at_beam() const {
    return quantity == Quantity::d || quantity == Quantity::log_q;
  }
  bool is_grazing() const { return quantity == Quantity::qip || quantity == Quantity::qoop; }
  /// Its period, or 0 unless it is an azimuth.
  double turn() const { return quantity == Quantity::chi ? 2 * std::numbers::pi * scale : 0; }
  bool is_signed() const {
    return quantity == Quantity::chi || quantity == Quantity::qx || quantity == Quantity::qy ||
           quantity == Quantity::log_q || is_grazing();
  }
  /// Whether it is the same all round the beam.
  bool is_radial() const { return !is_signed() || quantity == Quantity::log_q; }
};

const UnitTraits& traits(Unit unit);

/// Throws ArgumentError if the unit needs a wavelength and the geometry has none.
void require_wavelength(const Geometry& geometry, Unit unit);

}  // namespace ringlet::xray
