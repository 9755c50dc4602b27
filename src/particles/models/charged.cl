// Boris steps as drift, kick, drift. It follows sampled_field.cl, emitters.cl, and the definitions
// of EMITS, HAS_GRID, ELECTRIC and MAGNETIC, which are expressions in x, y, z, r, t and `place`.

static inline bool is_outside(const rl_Parameters* p, real4 x) {
  return any((x < p->low || x > p->high) && p->periodic == 0);
}

#define ON_GRID(name) \
  (is_outside(&p, place) ? (real4)0 : sample(&p, name, p.name##_cells, 3, place))

#define AT(where)                                                 \
  const real4 place = wrapped4(where, p.low, p.high, p.periodic); \
  const real x = place.x, y = place.y, z = place.z, r = sqrt(dot3(place, place))

PER_PARTICLE(charged_pace) {
  AT(position[i]);
  const real t = p.time;
  const real pace = fabs(charge[i] / mass[i]) * length(MAGNETIC);
  paces[i] = isfinite(pace) ? pace : 0;
}

PER_PARTICLE(charged) {
#if EMITS
  const Flight before = {position[i], velocity[i], colour[i], age[i]};
  const Flight own =
      aged(&p, emitters, id[i], &generation[i], before, HAS_GRID && is_outside(&p, before.x));
  age[i] = own.age;
  colour[i] = own.colour;
#else
  const Flight own = {.x = position[i], .v = velocity[i], .flight = p.dt};
#endif
  const real half_step = own.flight / 2;
  AT(own.x + half_step * own.v);
  const real t = p.time + p.dt - half_step;
  const real response = charge[i] / mass[i] * half_step;
  const real4 kick =
      half_step > 0 ? response * (ELECTRIC) : 0;  // A field may be infinite where they wait.
  const real4 turn = half_step > 0 ? response * (MAGNETIC) : 0;
  real4 v = own.v + kick;
  v += 2 / (1 + dot3(turn, turn)) * cross(v + cross(v, turn), turn);
  v += kick;
  const real4 moved = place + half_step * v;
  watch(moved);
  position[i] = wrapped4(moved, p.low, p.high, p.periodic);
  velocity[i] = v;
}
