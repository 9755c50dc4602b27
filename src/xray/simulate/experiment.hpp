#pragma once

#include <optional>
#include <vector>

#include "ringlet/xray/geometry.hpp"
#include "xray/simulate/calibrant.hpp"

namespace ringlet::xray {

/// height * exp(-((q' - q) / width)^2) counts per pixel at q'. Both q and width are in 1/nm.
struct Ring {
  double q = 0;
  double height = 0;
  double width = 0;
};

/// Counts per pixel against q.
struct Profile {
  double background = 0;
  std::vector<Ring> rings;
};

/// What is simulated. Integrating with the same two corrections gives back the profile.
struct Experiment {
  Geometry geometry;
  Profile profile;
  bool solid_angle = false;            ///< dims each pixel by its relative solid angle
  std::optional<double> polarization;  ///< and by the polarization of this factor
};

/// The work that the benchmarks measure: 13 rings on a slightly tilted Eiger2 4M.
Experiment reference_experiment();

/// The calibrant at 0.7 angstrom on an untilted detector, placed so that the tenth ring spans its
/// longer side. Pixels are dimmed by their solid angle; there is no polarization.
Experiment calibrant_experiment(const Detector& detector, const Calibrant& calibrant);

/// The mean count at each pixel's centre, as float64, gaps included. This has a geometry of its
/// own, so that it can check the integrator's. Throws ArgumentError.
Frames expected_counts(const Experiment& experiment);

}  // namespace ringlet::xray
