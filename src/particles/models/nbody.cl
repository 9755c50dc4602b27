// Leapfrog as drift, kick, drift, which needs nothing from the step before. `bodies` are scaled by
// powers of two, so that the cubes of distances fit a float in any system of units.

static inline real4 total_of(__global const real4* sums, long slices, long count) {
  real4 total = 0;
  for (long slice = 0; slice < slices; ++slice) total += sums[slice * count];
  return total;
}

PER_PARTICLE(nbody_drift) {
  real4 body = p.length_scale * (position[i] + p.share * p.dt * velocity[i]);
  body.w = p.mass_scale * mass[i];
  bodies[i] = body;
}

PER_PARTICLE(nbody_kick) {
  const real4 before = velocity[i];
  const real4 after = before + p.dt * (p.acceleration_scale * total_of(&sums[i], p.slices, n));
  const real4 x = position[i] + p.dt / 2 * (before + after);
  watch(x);
  position[i] = x;
  velocity[i] = after;
}
