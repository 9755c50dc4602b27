#include "grid/lbm/walls.hpp"

#include "grid/boundary/condition_parts.hpp"
#include "grid/expression/node.hpp"

namespace ringlet::grid::detail {
namespace {

/// The share of the link that lies in the fluid.
Expr wet_share(const Expr& distance, const Offset& direction) {
  const Expr drop = distance - at_neighbour(distance, direction);
  return named("wet", where(drop > 0, minimum(maximum(distance / drop, 0), 1), 0.5));
}

}  // namespace

Condition wall_condition(const std::string& name, const Model& model, const Expr& is_flagged,
                         const WallOptions& options) {
  const Exprs velocity = model.vector("velocity", options.velocity);
  const auto rule = [=, distance = options.distance](const Field& f,
                                                     const Offset& direction) -> Rule {
    const std::size_t k = model.velocities().place_of(direction);
    const Offset away = opposite(direction);
    const std::size_t back = model.velocities().place_of(away);
    const Expr target = f[direction](back);
    const Expr speed = dot(direction, velocity);
    const Expr mass = model.inertia(model.moments(f).excess);
    const double scale = 6 * model.velocities().weights[k];
    const Expr plain = f(k) - scale * (midway(speed, direction) * mass);
    if (!distance) return {{target, plain}};

    const Expr q = wet_share(*distance, direction);
    const Expr at_wall = constant_of(speed) ? speed : speed + q * (shift(speed, direction) - speed);
    const Expr bounced = f(k) - scale * (at_wall * mass);
    const Expr near = bounced + (1 - 2 * q) * (f[away](k) - f(k));
    const Expr far = f(back) + (bounced - f(back)) / (2 * maximum(q, 0.5));
    return {{target, where(q >= 0.5, far, where(shift(is_flagged, away), plain, near))}};
  };
  return condition_of({.name = name, .rule = rule, .distance = options.distance});
}

Condition outflow_condition(const Model& model, const Expr& is_flagged, Side side,
                            const Expr& density) {
  const auto rule = [=](const Field& f, const Offset& direction) -> Rule {
    const std::size_t k = model.velocities().place_of(direction);
    const std::size_t back = model.velocities().place_of(opposite(direction));
    const Expr target = f[direction](back);
    if (direction[side.axis] != (side.end == Side::high ? 1 : -1)) return {};

    Offset beside = direction;
    beside[side.axis] = 0;
    const Model::Moments inside = model.moments(f);
    Offset outward(direction.size());
    outward[side.axis] = direction[side.axis];
    const Expr excess = shift(density, outward) - 1;
    const Expr change =
        model.is_compressible()
            ? model.equilibrium({excess, inside.velocity})[back] - model.equilibrium(inside)[back]
            : model.velocities().weights[back] * (excess - inside.excess);
    // Beside a wall, the wall goes on.
    return {{target, where(shift(is_flagged, beside), f(k), shift(f(back) + change, beside))}};
  };
  return condition_of({.name = "outflow",
                       .rule = rule,
                       .misplaced = "it has been set somewhere other than on its own side"});
}

}  // namespace ringlet::grid::detail
