// Reynolds' three rules; docs/particle-models.md has the equations.

// Inwards, growing from 0 at a radius from a wall to 2 at the wall.
static inline real4 from_walls(const rl_Parameters* p, real4 x) {
  const real4 below = fmax(p->low + p->radius - x, (real)0);
  const real4 above = fmax(x + p->radius - p->high, (real)0);
  return 2 / p->radius * (1 - p->periodic) * (below - above);
}

static inline real4 with_length(real4 v, real least, real most) {
  const real size = sqrt(dot3(v, v));
  return size > 0 ? clamp(size, least, most) / size * v : v;
}

PER_PARTICLE(boids) {
  real4 away = 0;
  real4 velocities = 0;
  real4 offsets = 0;
  uint seen = 0;
  for_neighbours(other) {
    ++seen;
    velocities += velocity[other.index];
    offsets += other.offset;
    if (other.distance_squared > 0) {
      away += fmax(rsqrt(other.distance_squared) - p.inverse_separation, (real)0) * other.offset;
    }
  }
  real4 v = velocity[i];
  real4 wish = p.separation * away + from_walls(&p, position[i]);
  if (seen > 0) {
    wish +=
        p.alignment / p.speed * (velocities / seen - v) - p.cohesion / p.radius * offsets / seen;
  }
  v += p.dt * p.speed * p.speed / p.radius * with_length(wish, 0, p.steering);
  v = with_length(v, p.min_speed, p.speed);
  const real4 moved = wrapped4(position[i] + p.dt * v, p.low, p.high, p.periodic);
  watch(moved);
  const real4 x = clamp(moved, p.low, p.high);
  next_position[i] = clamp(x + (x - moved), p.low, p.high);
  next_velocity[i] = x == moved ? v : -v;
  neighbours[i] = seen;
}
