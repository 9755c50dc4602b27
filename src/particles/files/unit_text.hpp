#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace ringlet::particles::detail {

/// The powers of length, time, mass and charge.
using Dimension = std::array<int, 4>;

struct Unit {
  double size = 1;  ///< In SI units.
  Dimension dimension{};
  double time = 1;  ///< The unit of time that it names, in seconds.
};

/// Reads "km/s", "nm ps-1", "g/cm^3" or "1e10 Msun". Nothing if a part is unknown.
std::optional<Unit> parse_unit(std::string_view text);

}  // namespace ringlet::particles::detail
