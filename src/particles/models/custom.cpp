#include "particles/models/models.hpp"
#include "particles/run/start.hpp"
#include "particles/set/box.hpp"

namespace ringlet::particles {
namespace detail {
namespace {

Model make_custom(Start& start) {
  start.dimensions(3);
  const Box around = start.is_given() ? frame_of(start.particles().at("position")) : Box();
  if (!start.is_given()) start.count(0);
  return {start.make_set({}), start.box(around), fixed_step(start.number("dt", 1)), [] {},
          [] { return Observables(); }};
}

}  // namespace

const ModelType& custom_type() {
  static const ModelType type{"custom", "", {}, {}, make_custom};
  return type;
}

}  // namespace detail

Simulation custom(const compute::Queue& queue, const Setup& setup) {
  return detail::make_simulation(queue, detail::custom_type(), setup, {});
}

}  // namespace ringlet::particles
