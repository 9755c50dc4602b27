#pragma once

#include "ringlet/grid/lattice_boltzmann.hpp"

// The method's formulas, as expressions. Populations are stored less their weights, which keeps
// their digits in single precision, and just after the collision.

namespace ringlet::grid::detail {

using Exprs = std::vector<Expr>;

/// Direction 0 is rest, and each odd one is followed by its opposite.
struct Velocities {
  explicit Velocities(Lattice lattice);

  std::size_t place_of(const Offset& direction) const;

  std::vector<Offset> directions;
  std::vector<double> weights;
};

class Model {
 public:
  /// Throws ArgumentError for options that do not suit each other or so many axes.
  Model(const LatticeBoltzmannOptions& options, std::size_t axes);

  struct Moments {
    Expr excess;  ///< The density less 1.
    Exprs velocity;
  };

  const Velocities& velocities() const { return velocities_; }
  bool is_compressible() const { return options_.compressible; }

  const Expr& viscosity() const { return options_.viscosity; }

  /// Throws ArgumentError if it depends on parameters alone, and is not positive with these.
  void check_viscosity(const Bindings& bindings) const;

  /// Of the stored populations.
  Moments moments(const Field& populations) const;

  /// What a velocity is multiplied by to give the momentum.
  Expr inertia(const Expr& excess) const;

  /// The stored populations of a fluid in equilibrium.
  Exprs equilibrium(const Moments& moments) const;

  /// Streams the populations from the neighbours, and lets them collide. The resting one turns to
  /// NaN at the speed of sound, or a density or viscosity that is not positive.
  Exprs next(const Field& populations) const;

  /// Throws ArgumentError unless there is a component for each axis. None stands for zeros.
  Exprs vector(const char* what, const Exprs& given) const;

 private:
  Moments moments(const Exprs& f, double force_share) const;

  /// The parts of the equilibrium that are even and odd in the direction.
  std::pair<Expr, Expr> equilibrium(const Moments& moments, std::size_t k) const;

  LatticeBoltzmannOptions options_;
  std::size_t axes_;
  Velocities velocities_;
  Exprs force_;
};

template <class Number>
Expr dot(const std::vector<Number>& a, const Exprs& b) {
  Expr sum = 0;
  for (std::size_t axis = 0; axis < a.size(); ++axis) sum = sum + a[axis] * b[axis];
  return sum;
}

}  // namespace ringlet::grid::detail
