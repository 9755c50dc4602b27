// Boris steps as drift, kick, drift. It follows sampled_field.cl, emitters.cl, and the definitions
// of EMITS, HAS_GRID, SPLITS and IS_RELATIVISTIC, and of ELECTRIC and MAGNETIC, which are
// expressions in x, y, z, r, t and `place`.

#define MOST_PARTS 10000

static inline bool is_outside(const rl_Parameters* p, real4 x) {
  return any((x < p->low || x > p->high) && p->periodic == 0);
}

// Near the speed of light a velocity has too few digits for its factor. So the stored one counts,
// unless the velocity has been changed.
static inline real factor_of(const rl_Parameters* p, real4 v, real stored) {
  const real4 beta = v * p->inverse_light_speed;
  const real rest = 1 - dot3(beta, beta);
  return fabs(rest - 1 / (stored * stored)) < p->rounding ? stored : rsqrt(rest);
}

static inline real factor_at(const rl_Parameters* p, real4 proper_velocity) {
  const real4 ratio = proper_velocity * p->inverse_light_speed;
  return IS_RELATIVISTIC ? sqrt(1 + dot3(ratio, ratio)) : 1;
}

static inline real4 pushed(const rl_Parameters* p, real* factor, real4 v, real4 kick, real4 turn) {
  real4 u = *factor * v + kick;
  u += 2 / (1 + dot3(turn, turn)) * cross(u + cross(u, turn), turn);
  u += kick;
  *factor = factor_at(p, u);
  return u / *factor;
}

#define ON_GRID(name) \
  (is_outside(&p, place) ? (real4)0 : sample(&p, name, p.name##_cells, 3, place))

#define AT(where)                                                 \
  const real4 place = wrapped4(where, p.low, p.high, p.periodic); \
  const real x = place.x, y = place.y, z = place.z, r = sqrt(dot3(place, place))

// Half the kick and half the turn in a part of the step, of which so many are left. A field may be
// infinite where particles wait.
#define FIELDS(span, left)                                      \
  const real half_step = span;                                  \
  AT(moved + half_step * v);                                    \
  const real t = p.time + p.dt - (2 * left - 1) * half_step;    \
  const real response = ratio * half_step;                      \
  const real4 kick = half_step > 0 ? response * (ELECTRIC) : 0; \
  const real4 turn = half_step > 0 ? response / factor_at(&p, factor * v + kick) * (MAGNETIC) : 0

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
#if IS_RELATIVISTIC
  real factor = factor_of(&p, own.v, lorentz_factor[i]);
#else
  real factor = 1;
#endif
  const real ratio = charge[i] / mass[i];
  real4 moved = own.x;
  real4 v = own.v;
  FIELDS(own.flight / 2, 1);
  if (SPLITS && dot3(turn, turn) > (real)0.25) {
    // A step of over a radian is taken in tenths of one.
    const int parts = (int)fmin(20 * sqrt(dot3(turn, turn)), (real)MOST_PARTS);
    for (int left = parts; left > 0; --left) {
      FIELDS(own.flight / (2 * parts), left);
      v = pushed(&p, &factor, v, kick, turn);
      moved = place + half_step * v;
    }
  } else {
    v = pushed(&p, &factor, v, kick, turn);
    moved = place + half_step * v;
  }
#if IS_RELATIVISTIC
  lorentz_factor[i] = factor;
#endif
  watch(moved);
  position[i] = wrapped4(moved, p.low, p.high, p.periodic);
  velocity[i] = v;
}
