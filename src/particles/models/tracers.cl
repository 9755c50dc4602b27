static inline real4 flow(const rl_Parameters* p, __global const FieldValue* field, real4 x) {
  return sample(p, field, p->cells, DIMENSIONS, x);
}

static inline bool is_solid(real4 v) {
  return isnan(v.x) || isnan(v.y) || isnan(v.z);
}

static inline real4 seeded(const rl_Parameters* p, long id, uint generation) {
  const float4 random = philox_uniform4(p->seed, id, generation);
  return p->source_low +
         (real4)(random.x, random.y, random.z, 0) * (p->source_high - p->source_low);
}

// The speed, and how far the two stages at the middle of a step differ: by a quarter of it where a
// step turns a tracer by a radian.
static inline wide4 step_error(const rl_Parameters* p, __global const FieldValue* field, real4 x) {
  const real4 first = flow(p, field, x);
  const real4 second = flow(p, field, x + p->dt / 2 * first);
  const real4 gap = flow(p, field, x + p->dt / 2 * second) - second;
  if (is_solid(first + gap)) return 0;
  return (wide4)(sqrt(dot3(first, first)), sqrt(dot3(gap, gap)), 0, 0);
}

// Ages start spread out, so that not all are seeded again at once.
PER_PARTICLE(tracers_start) {
  if (p.seeding) {
    position[i] = seeded(&p, id[i], 0);
    age[i] = p.lifetime * philox_uniform4(p.seed, id[i], 0).w;
  }
  const real4 v = flow(&p, field, position[i]);
  velocity[i] = is_solid(v) ? 0 : v;
}

PER_PARTICLE(tracers) {
  const real4 from = position[i];
  real4 v = flow(&p, field, from);
  real4 sum = v;
#pragma unroll 1
  for (int stage = 0; stage < 3; ++stage) {
    v = flow(&p, field, from + (stage < 2 ? p.dt / 2 : p.dt) * v);
    sum += (stage < 2 ? 2 : 1) * v;
  }
  if (!is_solid(sum)) watch(sum);
  real4 x = wrapped4(from + p.dt / 6 * sum, p.low, p.high, p.periodic);
  real lived = age[i] + p.dt;
  if (is_solid(sum) || any(x < p.low || x > p.high) || (p.lifetime > 0 && lived >= p.lifetime)) {
    x = seeded(&p, id[i], ++generation[i]);
    lived = 0;
  }
  v = flow(&p, field, x);
  position[i] = x;
  velocity[i] = is_solid(v) ? 0 : v;
  age[i] = lived;
}
