#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ringlet/particles/simulation.hpp"

namespace ringlet::particles::detail {

/// An observable that is a sum over the particles.
struct Measure {
  enum Form { sum, mean, vector_sum, vector_mean, axial_sum };

  std::string name;
  Form form;
  std::string term;  ///< An expression for particle i, a wide or a wide4.
};

/// `mass[i]`'s kinetic_energy and momentum.
std::vector<Measure> motion_measures(const std::string& mass = "mass[i]");

/// Sums them all, by one program that is compiled on the first call. Copies share it.
class Measures {
 public:
  Measures(const ParticleSet& particles, std::vector<Measure> measures, Parameters parameters = {},
           std::string preamble = {});

  Observables operator()(const Parameters& changes = {}) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace ringlet::particles::detail
