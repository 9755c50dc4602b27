// Hard spheres fly for a time p.span, and collide at the moment of contact. In each round, every
// sphere foresees its next collision, and those pairs collide that agree on it. Meanwhile
// `position` holds still for the search: at the time t a sphere is at position + detour + t
// velocity. The w of a detour is the time of its last collision, and p.low and p.high bound the
// centres.

#define NOBODY UINT_MAX
#define WALL (UINT_MAX - 1)

// When the spheres touch, or infinity. Both get the same bits, with `apart` and `closing` negated.
static inline real contact_time(real4 apart, real4 closing, real earliest, real diameter) {
  const real4 start = apart + earliest * closing;
  const real approach = dot3(start, closing);
  const real gap = dot3(start, start) - diameter * diameter;
  const real discriminant = approach * approach - dot3(closing, closing) * gap;
  if (!(approach < 0 && discriminant > 0)) return INFINITY;
  return earliest + fmax(gap, (real)0) / (sqrt(discriminant) - approach);
}

static inline real wall_time(real x, real v, real low, real high, real periodic) {
  return periodic != 0 || v == 0 ? INFINITY : ((v > 0 ? high : low) - x) / v;
}

// Leaves the change of velocity, and in w its time.
PER_PARTICLE(gas_foresee) {
  if (woken[i] == p.round) {
    const real4 v = velocity[i];
    const real4 own = detour[i];
    const real4 x = position[i] + own;
    const real4 walls = (real4)(wall_time(x.x, v.x, p.low.x, p.high.x, p.periodic.x),
                                wall_time(x.y, v.y, p.low.y, p.high.y, p.periodic.y),
                                wall_time(x.z, v.z, p.low.z, p.high.z, p.periodic.z), INFINITY);
    const real first_wall = fmin(fmin(walls.x, walls.y), walls.z);
    real soonest = fmin(fmax(first_wall, own.w), p.span);
    uint whom = first_wall < p.span ? WALL : NOBODY;
    real4 line = 0;
    for_neighbours(other) {
      const real4 theirs = detour[other.index];
      const real4 apart = other.offset + (own - theirs);
      const real4 closing = v - velocity[other.index];
      const real t = contact_time(apart, closing, fmax(own.w, theirs.w), p.diameter);
      // The lowest place wins a tie, so that some pair always agrees.
      if (t < soonest || (t == soonest && other.index < whom)) {
        soonest = t;
        whom = other.index;
        line = apart + t * closing;
      }
    }
    real4 change = walls == first_wall ? -2 * v : 0;
    if (whom < WALL) {
      const real share = 2 * mass[whom] / (mass[i] + mass[whom]);
      change = -share * (dot3(v - velocity[whom], line) / dot3(line, line)) * line;
    }
    change.w = soonest;
    forecast[i] = change;
    partner[i] = whom;
  }
}

PER_PARTICLE(gas_collide) {
  const uint whom = partner[i];
  if (whom == WALL || (whom != NOBODY && partner[whom] == i)) {
    const real t = forecast[i].w;
    const real4 change = (real4)(forecast[i].xyz, 0);
    velocity[i] += change;
    detour[i] = (real4)(detour[i].xyz - t * change.xyz, t);
    if (whom != WALL) {
      ++collisions[i];
      virial[i] += (wide)mass[i] * sqrt(dot3(change, change)) * p.diameter / 2;
    }
    // All who write here write the same.
    woken[i] = last_round[0] = p.round + 1;
    for_neighbours(other) {
      woken[other.index] = p.round + 1;
    }
  }
}

PER_PARTICLE(gas_fly) {
  const real4 x = position[i] + ((real4)(detour[i].xyz, 0) + p.span * velocity[i]);
  watch(x);
  position[i] = wrapped4(x, p.low, p.high, p.periodic);
}

PER_PARTICLE(gas_clear) {
  detour[i] = 0;
  woken[i] = 0;
  if (i == 0) last_round[0] = 0;
}

// The least id of a sphere that lies deep in another.
PER_PARTICLE(gas_overlaps) {
  for_neighbours(other) {
    if (other.distance_squared < (real)0.81 * p.diameter * p.diameter) atomic_min(lowest, id[i]);
  }
}
