#pragma once

#include <atomic>
#include <cstddef>
#include <string>

#include "xray/simulate/simulator.hpp"

namespace ringlet::xray {

struct ScanOptions {
  std::string master_path;  ///< such as "scan_master.h5"
  Experiment experiment;
  SimulatorOptions simulator;
  std::size_t frames = 1;
  std::size_t distinct_frames = 0;  ///< if not 0, frame i is the simulator's frame i mod this
  std::size_t frames_per_file = 1000;
  bool overwrite = false;
  const std::atomic<bool>* stop = nullptr;  ///< once it is set, an Error ends the work
};

struct SimulatedScan {
  std::string poni_path;
  std::size_t raw_bytes = 0;  ///< of all frames
  std::size_t compressed_bytes = 0;
};

/// Writes an Eiger master, its bitshuffle-LZ4 data files and the PONI file (scan_master.h5 gives
/// scan.poni), drawing on all cores in bounded memory. Files appear only once all are whole.
/// The master has no place for a tilt or an orientation; the PONI file has the whole geometry.
SimulatedScan simulate_scan(const ScanOptions& options);

}  // namespace ringlet::xray
