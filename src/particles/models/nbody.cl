// Steps of drifts and kicks, which need nothing from the step before. `bodies` are scaled by powers
// of two, so that the cubes of distances fit a float in any system of units.

static inline real4 total_of(__global const real4* sums, long slices, long count) {
  real4 total = 0;
  for (long slice = 0; slice < slices; ++slice) total += sums[slice * count];
  return total;
}

static inline real4 body_of(real4 scaled_position, real scaled_mass) {
  return (real4)(scaled_position.xyz, scaled_mass);
}

PER_PARTICLE(nbody_drift) {
  const real4 x = position[i] + p.share * p.dt * velocity[i];
  bodies[i] = body_of(p.length_scale * x, p.mass_scale * mass[i]);
}

PER_PARTICLE(nbody_kick) {
  const real4 before = velocity[i];
  const real4 after = before + p.dt * (p.acceleration_scale * total_of(&sums[i], p.slices, n));
  const real4 x = position[i] + p.dt / 2 * (before + after);
  watch(x);
  position[i] = x;
  velocity[i] = after;
}

PER_PARTICLE(nbody_place) {
  bodies[i] = body_of(p.length_scale * position[i], p.mass_scale * mass[i]);
  seconds[i] = p.length_scale * position_rest[i];
}

// A kick and a drift, each for a share of the step.
PER_PARTICLE(nbody_stage) {
  const real4 pull = p.acceleration_scale * total_of(&sums[i], p.slices, n);
  const real4 v = velocity[i] + p.kick * p.dt * pull;
  real4 move = p.drift * p.dt * v;
#if HAS_RESTS
  move += position_rest[i];
#endif
  const real4 x = position[i] + move;
#if HAS_RESTS
  position_rest[i] = move - (x - position[i]);
  seconds[i] = p.length_scale * position_rest[i];
#endif
  watch(x);
  position[i] = x;
  velocity[i] = v;
  bodies[i] = body_of(p.length_scale * x, p.mass_scale * mass[i]);
}

PER_PARTICLE(nbody_motion) {
  bodies[i] = body_of(p.length_scale * position[i], p.mass_scale * mass[i]);
  seconds[i] = p.speed_scale * velocity[i];
}

// A passage counts as far as it deflects, and in any case enough that no step skips it.
PER_PARTICLE(nbody_rate) {
  const real fall = total_of(&sums[i], p.slices, n).x;
  real passage = 0;
  for (long slice = 0; slice < p.slices; ++slice) passage = fmax(passage, sums[slice * n + i].y);
  rates[i] = sqrt(fmax(sqrt(fall) * sqrt(fall + passage), passage / 25));
}
