#include "xray/plan/axes.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/limits.hpp"
#include "ringlet/core/error.hpp"
#include "xray/plan/sector.hpp"
#include "xray/plan/unit_traits.hpp"

namespace ringlet::xray {
namespace {

/// Units of one family are functions of each other, or nearly, and span no plane.
Quantity family_of(const UnitTraits& unit) {
  return unit.is_radial() ? Quantity::q : unit.quantity;
}

void validate_grazing(const PlanOptions& options) {
  const Grazing& film = options.grazing;
  if (!traits(options.unit).is_grazing()) {
    if (film == Grazing()) return;
    throw ArgumentError("the angles of grazing incidence need the unit qip or qoop");
  }
  if (!std::isfinite(film.incidence + film.tilt) || film.sample_orientation < 1 ||
      film.sample_orientation > 8) {
    throw ArgumentError(
        "grazing incidence needs finite angles, and a sample orientation from 1 to 8");
  }
  if (options.sector || options.split == Split::exact) {
    throw ArgumentError("qip and qoop take neither a sector nor exact splitting");
  }
}

}  // namespace

PlanOptions options_of_rows(const PlanOptions& options) {
  const Rows rows = options.rows.value_or(Rows());
  PlanOptions own{.bins = std::max<std::size_t>(rows.bins, 1),
                  .unit = rows.unit,
                  .split = options.split,
                  .range = rows.range,
                  .cut_at_zero = options.cut_at_zero,
                  .grazing = options.grazing};
  const double turn = traits(rows.unit).turn();
  if (turn == 0 || !options.sector) return own;
  if (own.range) {
    own.sector = options.sector;
  } else {
    const double low = options.sector->low;
    own.range = {low * (turn / 360),
                 (low + Sector::width_in_degrees(*options.sector)) * (turn / 360)};
  }
  return own;
}

void require_one_turn(const UnitTraits& unit, const Bins& bins) {
  if (unit.turn() == 0 || bins.high() - bins.low() <= unit.turn() * (1 + 1e-6)) return;
  throw ArgumentError(fmt::format("the range {} to {} in {} is more than a full turn", bins.low(),
                                  bins.high(), unit.name));
}

void validate_axes(const PlanOptions& options) {
  validate_grazing(options);
  if (!options.rows) return;
  const UnitTraits& along = traits(options.unit);
  const UnitTraits& across = traits(options.rows->unit);
  if (family_of(along) == family_of(across) || along.is_grazing() != across.is_grazing()) {
    throw ArgumentError(
        fmt::format("{} and {} cannot be the two axes of one map", along.name, across.name));
  }
  validate(options_of_rows(options));
  const std::size_t columns = options.edges.empty() ? options.bins : options.edges.size() - 1;
  if (columns * options.rows->bins > limits::map_bins) {
    throw ArgumentError(fmt::format("{} x {} bins are more than the limit of {}", columns,
                                    options.rows->bins, limits::map_bins));
  }
  if (options.covariance && options.rows->bins > 0) {
    throw ArgumentError("covariances are for patterns of one axis, not for cakes");
  }
}

}  // namespace ringlet::xray
