// An emitter is three vectors: its position, its velocity, and its colour with 1 - cos(spread).

// `axis` turned to a direction in the cone, by two uniform numbers.
static inline real4 in_cone(real4 axis, real opening, real first, real second) {
  const real speed = sqrt(dot3(axis, axis));
  if (speed == 0) return axis;
#if DIMENSIONS == 2
  const real angle = (2 * first - 1) * 2 * asin(sqrt(opening / 2));
  return cos(angle) * axis + sin(angle) * (real4)(-axis.y, axis.x, 0, 0);
#else
  const real4 aside = fabs(axis.x) < fabs(axis.y) ? (real4)(1, 0, 0, 0) : (real4)(0, 1, 0, 0);
  const real4 across = normalize(cross(axis, aside));
  const real drop = first * opening;
  const real4 around = cospi(2 * second) * speed * across + sinpi(2 * second) * cross(axis, across);
  return (1 - drop) * axis + sqrt(drop * (2 - drop)) * around;
#endif
}

static inline uchar4 faded(uchar4 colour, real age, real lifetime) {
  colour.w = age < 0 ? 0 : convert_uchar_sat_rte(255 * (1 - age / lifetime));
  return colour;
}

typedef struct {
  real4 x, v;
  uchar4 colour;
  real age;
  real flight;  // The part of this step that it spends under way.
} Flight;

// Ages a particle by a step, and emits it if that is due or if it `is_lost`.
static inline Flight aged(const rl_Parameters* p, __global const real4* emitters, long id,
                          __global uint* generation, Flight own, bool is_lost) {
  const real before = own.age;
  own.age += p->dt;
  own.flight = own.age < 0 ? 0 : p->dt;
  if (own.age >= p->lifetime || (own.age >= 0 && (before < 0 || is_lost))) {
    __global const real4* emitter = &emitters[3 * (id % p->emitter_count)];
    const float4 random = philox_uniform4(p->seed, id, ++*generation);
    own.x = emitter[0];
    own.v = in_cone(emitter[1], emitter[2].w, random.x, random.y);
    own.colour = convert_uchar4_sat_rte(255 * emitter[2]);
    own.flight = own.age = is_lost && before >= 0 ? p->dt : fmod(own.age, p->lifetime);
  }
  own.colour = faded(own.colour, own.age, p->lifetime);
  return own;
}

// A scene's particles wait at their emitters, and leave at an even rate.
PER_PARTICLE(emitters_start) {
  __global const real4* emitter = &emitters[3 * (id[i] % p.emitter_count)];
  if (p.waiting) {
    position[i] = emitter[0];
    age[i] = -p.lifetime * ((i + (real)0.5) / n);
  }
  colour[i] = faded(convert_uchar4_sat_rte(255 * emitter[2]), age[i], p.lifetime);
}
