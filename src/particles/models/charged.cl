// Boris steps as drift, kick, drift. It follows sampled_field.cl, emitters.cl, and the definitions
// of EMITS, HAS_GRID, ELECTRIC and MAGNETIC, which are expressions in x, y, z, r, t and `place`.

static inline bool is_outside(const rl_Parameters* p, real4 x) {
  return any((x < p->low || x > p->high) && p->periodic == 0);
}

#define ON_GRID(name) \
  (is_outside(&p, place) ? (real4)0 : sample(&p, name, p.name##_cells, 3, place))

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
  const real4 place = wrapped4(own.x + half_step * own.v, p.low, p.high, p.periodic);
  const real x = place.x, y = place.y, z = place.z, r = sqrt(dot3(place, place));
  const real t = p.time + p.dt - half_step;
  const real response = charge[i] / mass[i] * half_step;
  const real4 kick = response * (ELECTRIC);
  const real4 turn = response * (MAGNETIC);
  real4 v = own.v + kick;
  v += 2 / (1 + dot3(turn, turn)) * cross(v + cross(v, turn), turn);
  v += kick;
  const real4 moved = place + half_step * v;
  watch(moved);
  position[i] = wrapped4(moved, p.low, p.high, p.periodic);
  velocity[i] = v;
}
