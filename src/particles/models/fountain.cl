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

// A scene's particles wait at their emitters, and leave at an even rate.
PER_PARTICLE(fountain_start) {
  __global const real4* emitter = &emitters[3 * (id[i] % p.emitter_count)];
  if (p.waiting) {
    position[i] = emitter[0];
    age[i] = -p.lifetime * ((i + (real)0.5) / n);
  }
  colour[i] = faded(convert_uchar4_sat_rte(255 * emitter[2]), age[i], p.lifetime);
}

PER_PARTICLE(fountain) {
  const real before = age[i];
  real lived = before + p.dt;
  real flight = lived < 0 ? 0 : p.dt;
  real4 x = position[i];
  real4 v = velocity[i];
  uchar4 shade = colour[i];
  if (lived >= p.lifetime || (before < 0 && lived >= 0)) {
    __global const real4* emitter = &emitters[3 * (id[i] % p.emitter_count)];
    const float4 random = philox_uniform4(p.seed, id[i], ++generation[i]);
    x = emitter[0];
    v = in_cone(emitter[1], emitter[2].w, random.x, random.y);
    shade = convert_uchar4_sat_rte(255 * emitter[2]);
    flight = lived = fmod(lived, p.lifetime);
  }
  x += flight * (v + flight / 2 * p.gravity);
  v += flight * p.gravity;
  if (p.bounce >= 0 && dot3(x, p.up) < 0 && dot3(v, p.up) < 0) {
    x -= (1 + p.bounce) * x * p.up;
    v -= (1 + p.bounce) * v * p.up;
  }
  watch(x);
  position[i] = x;
  velocity[i] = v;
  age[i] = lived;
  colour[i] = faded(shade, lived, p.lifetime);
}
