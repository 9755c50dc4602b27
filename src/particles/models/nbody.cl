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

// A rest beyond the position's last digits belongs to one that the caller has since replaced.
static inline real4 rest_of(real4 x, real4 rest) {
  return fabs(rest) > fabs(x) * (real)0x1p-21 ? 0 : rest;
}

PER_PARTICLE(nbody_drift) {
  const real4 x = position[i] + p.share * p.dt * velocity[i];
  bodies[i] = body_of(p.length_scale * x, p.mass_scale * mass[i]);
}

PER_PARTICLE(nbody_kick) {
  const real4 before = velocity[i];
  const real4 pull = p.acceleration_scale * total_of(&sums[i], p.slices, n);
  const real4 after = before + p.dt * pull;
  const real4 x = position[i] + p.dt / 2 * (before + after);
  watch(x);
  position[i] = x;
  velocity[i] = after;
#if FOLLOWS_PULLS
  // In w is the greatest squared difference between two kicks in a row, or -1 before the first.
  const real4 last = pulls[i];
  const real4 jump = p.dt * (real4)(pull.xyz - last.xyz, 0);
  pulls[i] = (real4)(pull.xyz, last.w < 0 ? 0 : fmax(last.w, dot(jump, jump)));
#endif
}

PER_PARTICLE(nbody_energy) {
  const real4 v = velocity[i] - p.bulk;
  const real depth = p.potential_scale * total_of(&sums[i], p.slices, n).x;
  const real4 now = (real4)(dot(v, v) / 2 - depth, dot(v, v) / 2 + depth, 0, 0);
  if (p.begins) {
    energies[i] = now;
    pulls[i] = (real4)(0, 0, 0, -1);
  } else {
    // A passing mass changes a body's energy too, but by kicks that follow each other smoothly.
    const real change = fabs(now.x - energies[i].x);
    energies[i].z = change > fmax(now.y, energies[i].y) / 4 && pulls[i].w > change / 2;
  }
}

PER_PARTICLE(nbody_place) {
  bodies[i] = body_of(p.length_scale * position[i], p.mass_scale * mass[i]);
  seconds[i] = p.length_scale * rest_of(position[i], position_rest[i]);
}

// A kick and a drift, each for a share of the step.
PER_PARTICLE(nbody_stage) {
  const real4 pull = p.acceleration_scale * total_of(&sums[i], p.slices, n);
  const real4 v = velocity[i] + p.kick * p.dt * pull;
  real4 move = p.drift * p.dt * v;
#if HAS_RESTS
  move += rest_of(position[i], position_rest[i]);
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
