#include "xray/job/pose_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/text.hpp"
#include "ringlet/core/error.hpp"
#include "xray/job/inputs.hpp"

namespace ringlet::xray {
namespace {

enum class Measure { length, angle, wavelength, energy };

struct PoseQuantity {
  std::string_view name;
  std::size_t index;  // in pose_names
  Measure measure;
};

constexpr std::array<PoseQuantity, 9> pose_quantities{{{"distance", 0, Measure::length},
                                                       {"dist", 0, Measure::length},
                                                       {"poni1", 1, Measure::length},
                                                       {"poni2", 2, Measure::length},
                                                       {"rot1", 3, Measure::angle},
                                                       {"rot2", 4, Measure::angle},
                                                       {"rot3", 5, Measure::angle},
                                                       {"wavelength", 6, Measure::wavelength},
                                                       {"energy", 6, Measure::energy}}};

struct PoseUnit {
  Measure measure;
  std::string_view name;
  double scale;
};

// The first of each measure is its default, which is pyFAI's.
constexpr std::array<PoseUnit, 18> pose_units{{{Measure::length, "m", 1},
                                               {Measure::length, "cm", 1e-2},
                                               {Measure::length, "mm", 1e-3},
                                               {Measure::length, "um", 1e-6},
                                               {Measure::length, "µm", 1e-6},
                                               {Measure::angle, "rad", 1},
                                               {Measure::angle, "mrad", 1e-3},
                                               {Measure::angle, "degree", std::numbers::pi / 180},
                                               {Measure::angle, "degrees", std::numbers::pi / 180},
                                               {Measure::angle, "deg", std::numbers::pi / 180},
                                               {Measure::angle, "°", std::numbers::pi / 180},
                                               {Measure::wavelength, "m", 1},
                                               {Measure::wavelength, "nm", 1e-9},
                                               {Measure::wavelength, "A", 1e-10},
                                               {Measure::wavelength, "Å", 1e-10},
                                               {Measure::wavelength, "angstrom", 1e-10},
                                               {Measure::energy, "keV", 1},
                                               {Measure::energy, "eV", 1e-3}}};

constexpr std::string_view round_a_unit = "_ ([/])";

const PoseQuantity* quantity_named(std::string_view name) {
  const std::string word = lower_case(name.substr(0, name.find_first_of(round_a_unit)));
  const auto found = std::ranges::find(pose_quantities, word, &PoseQuantity::name);
  return found == pose_quantities.end() ? nullptr : &*found;
}

double scale_of(const PoseQuantity& quantity, std::string_view name) {
  std::string given(name.substr(quantity.name.size()));
  std::erase_if(given,
                [](char letter) { return round_a_unit.find(letter) != std::string_view::npos; });
  std::string known;
  for (const PoseUnit& unit : pose_units) {
    if (unit.measure != quantity.measure) continue;
    if (given.empty() || lower_case(given) == lower_case(unit.name)) return unit.scale;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", unit.name);
  }
  throw ArgumentError(
      fmt::format("the column '{}' has no known unit of {}; use one of {}, or rename it if it "
                  "means something else",
                  printable(name), quantity.name, known));
}

std::vector<double> in_si_units(const PoseQuantity& quantity, const io::TableColumn& column) {
  const auto refuse = [&](std::size_t frame, std::string_view why) {
    throw ArgumentError(fmt::format("'{}' is {} for frame {}, {}", printable(column.name),
                                    column.values[frame], frame, why));
  };
  const double scale = scale_of(quantity, column.name);
  const bool is_bare = column.name.size() == quantity.name.size();
  std::vector<double> values = column.values;
  for (std::size_t frame = 0; frame < values.size(); ++frame) {
    double& value = values[frame] *= scale;
    if (!std::isfinite(value)) refuse(frame, "but must be a finite number");
    if (is_bare && quantity.measure == Measure::angle && std::abs(value) > 2 * std::numbers::pi) {
      refuse(frame, fmt::format("more than a turn; for degrees, name it {}_deg", quantity.name));
    }
    if (quantity.measure != Measure::energy) continue;
    if (value <= 0) refuse(frame, "but must be positive");
    if (is_bare && value > 1000) refuse(frame, "above 1000 keV; for eV, name it energy_eV");
    value = kev_metre / value;
  }
  return values;
}

}  // namespace

PoseTable::PoseTable(const io::Table& table) : rows_(table.rows), ignored_(table.text_columns) {
  for (const io::TableColumn& column : table.columns) {
    const PoseQuantity* quantity = quantity_named(column.name);
    if (quantity == nullptr) {
      if (!column.name.empty()) ignored_.push_back(column.name);
      continue;
    }
    std::vector<double> values = in_si_units(*quantity, column);
    if (!columns_[quantity->index].empty()) {
      throw ArgumentError(fmt::format("'{}' gives the {} a second time", printable(column.name),
                                      pose_names[quantity->index]));
    }
    if (column.values.size() != rows_) {
      throw ArgumentError(fmt::format("'{}' has {} values, not one for each of {} frames",
                                      printable(column.name), column.values.size(), rows_));
    }
    columns_[quantity->index] = std::move(values);
    lacks_unit_[quantity->index] = column.name.size() == quantity->name.size();
  }
  if (std::ranges::all_of(columns_, &std::vector<double>::empty)) {
    throw ArgumentError(
        "poses need a column named distance, poni1, poni2, rot1, rot2, rot3, wavelength or energy");
  }
}

PoseTable PoseTable::read(const std::string& path) {
  if (file_of(path) != path)
    throw FileError(path, "poses are not read from HDF5; save them as CSV or .npz");
  try {
    return PoseTable(io::read_table(path, quantity_named));
  } catch (const ArgumentError& error) {
    throw FileError(path, error.what());
  }
}

void PoseTable::require_metres(const Geometry& geometry) const {
  // No stage moves so far, but millimetres that are taken for metres do.
  const std::array<double, 3> own{geometry.distance, geometry.poni1, geometry.poni2};
  for (std::size_t k = 0; k < own.size(); ++k) {
    const double reach = k == 0 ? 100 * geometry.distance : 2;
    const auto far = std::ranges::find_if(
        columns_[k], [&](double value) { return std::abs(value - own[k]) > reach; });
    if (!lacks_unit_[k] || far == columns_[k].end()) continue;
    throw ArgumentError(fmt::format(
        "a {0} of {1} is far from the geometry's {2} m; name its unit, as in {0}_mm or {0}_m",
        pose_names[k], *far, own[k]));
  }
}

std::vector<std::string> PoseTable::notes(const Geometry& geometry, bool sensor_efficiency) const {
  std::vector<std::string> notes;
  if (!ignored_.empty()) {
    notes.push_back(
        printable(fmt::format("these columns are no part of a pose, and are passed over: {}",
                              fmt::join(ignored_, ", "))));
  }
  const std::vector<double>& wavelengths = columns_.back();
  const double mu = geometry.detector.sensor.mu;
  if (mu > 0 && (sensor_efficiency || geometry.parallax) &&
      std::ranges::adjacent_find(wavelengths, std::not_equal_to()) != wavelengths.end()) {
    notes.push_back(
        fmt::format("the sensor's attenuation stays {:.6g} per metre at all wavelengths; "
                    "to have it follow them, give the sensor a material and no mu",
                    mu));
  }
  return notes;
}

std::vector<Pose> PoseTable::poses(const Geometry& geometry, std::size_t frames) const {
  if (rows_ != frames) {
    throw ArgumentError(
        fmt::format("there are {} poses for {} frames; give one for each frame, "
                    "selected or not",
                    rows_, frames));
  }
  require_metres(geometry);
  std::vector<Pose> poses;
  poses.reserve(rows_);
  PoseValues values = values_of(pose_of(geometry));
  for (std::size_t row = 0; row < rows_; ++row) {
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (!columns_[k].empty()) values[k] = columns_[k][row];
    }
    poses.push_back(pose_from(values));
  }
  validate(geometry, poses);
  return poses;
}

}  // namespace ringlet::xray
