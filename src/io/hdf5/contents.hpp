#pragma once

#include <string>

namespace ringlet::io {

enum class Hdf5Contents {
  patterns,   ///< Ringlet's, pyFAI's, or any NXazint or NXcanSAS
  simulated,  ///< a master or a data file of EigerWriter's
  detectors,  ///< pyFAI's descriptions of them, and nothing else
  images,     ///< or links to other files
  other,
};

/// What would be lost with this file. Throws FileError if it is damaged.
Hdf5Contents hdf5_contents(const std::string& path);

}  // namespace ringlet::io
