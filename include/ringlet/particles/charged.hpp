#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ringlet/particles/emitter.hpp"
#include "ringlet/particles/field.hpp"
#include "ringlet/particles/simulation.hpp"

namespace ringlet::particles {

/// A field is the sum of what is given here.
struct FieldSources {
  std::optional<Vector> uniform;
  std::string formula;  ///< Three components in x, y, z, r and t, such as "0, 0, 1 + x/10".
  SampledField grid;    ///< It is 0 outside the box.
};

/// The scene's fields apply only if neither is given.
struct ChargedOptions {
  FieldSources electric;
  FieldSources magnetic;
  std::optional<double> charge;  ///< For particles that come without one.
  std::optional<double> mass;
  std::vector<Emitter> emitters;  ///< Given particles have none by default, and fly for ever.
  std::optional<double> lifetime;

  /// 0 for Newton's mechanics. By default that of SI units if charge and mass are in those, else 0.
  std::optional<double> light_speed;
};

/// Test particles under the Lorentz force, by Boris steps. The scenes are helix and solar-wind. The
/// attributes are `velocity`, `charge` and `mass`, and with emitters those of a fountain too.
/// Relativistic particles also have a `lorentz_factor`.
Simulation charged(const compute::Queue& queue, const Setup& setup = {},
                   const ChargedOptions& options = {});

}  // namespace ringlet::particles
