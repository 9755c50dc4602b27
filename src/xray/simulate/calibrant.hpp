#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ringlet::xray {

struct Reflection {
  double q = 0;          ///< in 1/nm
  double intensity = 0;  ///< plausible rather than certified; the strongest has 1
};

/// A powder standard, with its rings in ascending q down to a d-spacing of 0.05 nm.
struct Calibrant {
  std::string name;
  std::vector<Reflection> reflections;
};

/// LaB6, CeO2, Si or AgBh, in any letter case. Throws ArgumentError.
Calibrant find_calibrant(std::string_view name);

}  // namespace ringlet::xray
