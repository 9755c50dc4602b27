#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ringlet/xray/detector.hpp"

namespace ringlet::xray {

/// What a geometry file says about its detector, beyond the name.
struct DetectorConfig {
  std::optional<double> pixel1;
  std::optional<double> pixel2;
  std::optional<Shape> max_shape;  ///< unbinned
  std::optional<Shape> binning;
  std::optional<Shape> module_size;
  std::optional<double> radius;
  Orientation orientation = Orientation::as_stored;
  bool states_orientation = false;   ///< so that it replaces a detector file's
  bool orientation_assumed = false;  ///< as in Detector, unless a detector file states one
  bool takes_any_shape = false;      ///< an unnamed detector's `max_shape` gives way to the frames'
  Sensor sensor;
  std::string spline_file;
  std::string nexus_file;
  std::string folder;  ///< of the file that names those two, in which they are looked for first
  PixelLayout layout;  ///< in place of reading them
};

/// Parses pyFAI's JSON for a detector. Throws ArgumentError, also for what is not supported.
DetectorConfig parse_detector_config(std::string_view json);

/// The same JSON, on one line.
std::string to_json(const DetectorConfig& config);

/// Whether a detector's name is the path of a NeXus file, or says that its configuration has one.
bool names_a_file(std::string_view name);

/// The named model or file, or an unnamed detector, as `config` sets it up. Throws ArgumentError,
/// or FileError for a spline or detector file.
Detector configure_detector(std::string_view name, const DetectorConfig& config);

/// How many of a model's own pixels make one of the detector's; 1 x 1 where there is no telling.
Shape binning_of(const Detector& detector);

/// The inverse of configure_detector.
DetectorConfig config_of(const Detector& detector);

}  // namespace ringlet::xray
