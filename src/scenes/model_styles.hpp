#pragma once

#include "scenes/styles.hpp"

namespace ringlet::scenes::detail {

/// The one that suits the simulation's model and count.
Style usual_style(const particles::Simulation& simulation);

}  // namespace ringlet::scenes::detail
