// Weakly compressible SPH with Wendland's C2 kernel; docs/particle-models.md has the equations.
// `motion` holds a velocity, and in w the volume, which is negative for a solid particle.

static inline real pressure_at(const rl_Parameters* p, real density) {
  // (1 + x)^7 - 1, multiplied out so that the ones do not cancel.
  const real x = (density - p->density) / p->density;
  return p->stiffness * x * (7 + x * (21 + x * (35 + x * (35 + x * (21 + x * (7 + x))))));
}

// 1 - r / 2h. The kernel is p.peak t^4 (5 - 4t), and its gradient p.slope t^3 times the offset.
static inline real nearness(const rl_Parameters* p, real distance_squared) {
  return fmax(1 - sqrt(distance_squared) * p->inverse_reach, (real)0);
}

static inline real shape_at(real t) {
  return t * t * (t * t) * (5 - 4 * t);
}

// Like a wall, a solid never pulls. Nearer than fluid lies at rest, it also bars the way.
static inline real against_solid(const rl_Parameters* p, real pressures, real distance_squared) {
  const real depth = fmax(1 - sqrt(distance_squared) * p->inverse_spacing, (real)0);
  return fmax(pressures, (real)0) + 14 * p->stiffness * depth * depth;
}

// A wall acts as a mirror. The images that a particle can reach are those of itself and of its own
// neighbours, in each combination of the walls that it is near.
typedef struct {
  real4 gap;  // From the nearer wall of each axis.
  uint near;  // One bit for each axis.
} Walls;

static inline Walls walls_at(const rl_Parameters* p, real4 x) {
  const real4 gap = x - p->low < p->high - x ? x - p->low : x - p->high;
  const real4 share = fabs(gap) * p->inverse_reach + p->periodic;
  const Walls walls = {gap,
                       (share.x < 1) | (share.y < 1) << 1 | (DIMENSIONS == 3 && share.z < 1) << 2};
  return walls;
}

#define for_mirrors(axes, walls) \
  for (uint axes = walls.near; axes != 0; axes = (axes - 1) & walls.near)

// -1 along the mirrored axes, and 1 in the other lanes.
static inline real4 flip_of(uint axes) {
  return (real4)(axes & 1 ? -1 : 1, axes & 2 ? -1 : 1, axes & 4 ? -1 : 1, 1);
}

static inline real4 to_image(const Walls* walls, real4 flip, real4 offset) {
  return flip * offset + (1 - flip) * walls->gap;
}

// The force on a unit of volume.
static inline real4 pair_force(const rl_Parameters* p, real4 offset, real4 approach, real pressures,
                               real volume) {
  const real distance_squared = dot3(offset, offset);
  const real t = nearness(p, distance_squared);
  const real weight = p->slope * volume * (t * t * t);
  const real closing = fmin(dot3(approach, offset), (real)0) / (distance_squared + p->core_squared);
  return weight * (p->damping * closing - pressures) * offset + weight * p->friction * approach;
}

// A wall carries the weight of the images, and never pulls. Viscosity sees them move along with the
// fluid, or against it, as far as the wall lets it slip.
static inline real4 image_forces(const rl_Parameters* p, const Walls* walls, real4 offset,
                                 real4 own, real4 other, real pressures) {
  real4 force = 0;
  for_mirrors(axes, (*walls)) {
    const real4 flip = flip_of(axes);
    const real4 mirrored = to_image(walls, flip, offset);
    const real weighed = pressures + dot3(p->weight, offset - mirrored);
    const real4 image = p->slip * flip * other + (1 - p->slip) * flip.x * flip.y * flip.z * other;
    force += pair_force(p, mirrored, own - image, fmax(weighed, (real)0), fabs(other.w));
  }
  return force;
}

// The kernel-weighted velocity of the other particle, relative to this one, and in w the rate of
// compression. The pair is taken half a step ahead, where the new velocities belong. A pair that
// only comes into reach by then is missed, but its weight is of third order in that distance.
static inline real4 pair_flow(const rl_Parameters* p, real4 offset, real4 approach, real volume,
                              real unevenness) {
  const real4 ahead = offset + p->dt / 2 * approach;
  const real t = nearness(p, dot3(ahead, ahead));
  const real weight = volume * (t * t * t);
  real4 flow = -p->peak * weight * t * (5 - 4 * t) * approach;
  flow.w = p->slope * weight * (dot3(approach, ahead) + p->diffusion * unevenness);
  return flow;
}

static inline real4 image_flows(const rl_Parameters* p, const Walls* walls, real4 offset, real4 own,
                                real4 other) {
  real4 flow = 0;
  for_mirrors(axes, (*walls)) {
    const real4 flip = flip_of(axes);
    flow += pair_flow(p, to_image(walls, flip, offset), own - flip * other, fabs(other.w), 0);
  }
  return flow;
}

// A solid particle takes the pressure that the fluid round it would have in its place, as by Adami,
// Hu and Adams (2012). It reads only what its neighbours leave alone. In a thin wall, its volume
// grows to stand in for the layers that are missing. Where solids crowd, it shrinks.
PER_PARTICLE(sph_gather) {
  real4 own = velocity[i];
  if (solid[i]) {
    real weighed = 0;
    real total = 0;
    real solid_mass = mass[i];
    for_neighbours(other) {
      const real weight = shape_at(nearness(&p, other.distance_squared));
      if (solid[other.index]) {
        solid_mass += weight * mass[other.index];
      } else {
        weighed += weight * (pressure_at(&p, density[other.index]) + dot3(p.weight, other.offset));
        total += weight;
      }
    }
    const real borne = weighed > 0 ? weighed / total : 0;
    pressure[i] = borne;
    density[i] = p.density * pow(1 + borne / p.stiffness, 1 / (real)7);
    const real share = p.surface_mass / solid_mass;
    const bool is_crowded = solid_mass * p.peak > (real)1.2 * p.density;
    own.w = -mass[i] / density[i] * (is_crowded ? share : sqrt(fmax(share, (real)1)));
  } else {
    pressure[i] = pressure_at(&p, density[i]);
    own.w = mass[i] / density[i];
  }
  motion[i] = own;
}

// Leaves the acceleration, and in w the inverse of the longest step that this particle allows.
PER_PARTICLE(sph_forces) {
  const real4 own = motion[i];
  const real own_pressure = pressure[i];
  const Walls walls = walls_at(&p, position[i]);
  real4 force = image_forces(&p, &walls, 0, own, own, 2 * own_pressure);
  for_neighbours(other) {
    const real4 theirs = motion[other.index];
    const real pressures = own_pressure + pressure[other.index];
    const real felt =
        theirs.w < 0 ? against_solid(&p, pressures, other.distance_squared) : pressures;
    force += pair_force(&p, other.offset, own - theirs, felt, fabs(theirs.w));
    force += image_forces(&p, &walls, other.offset, own, theirs, pressures);
  }
  real4 a = own.w < 0 ? 0 : p.gravity + force / density[i];
  watch(a);
  const real ratio = fmax(density[i] / p.density, (real)1);
  const real signal = p.sound_speed * ratio * ratio * ratio + sqrt(dot3(own, own));
  a.w = fmax(signal * p.sound_rate, sqrt(sqrt(dot3(a, a)) * p.force_rate_squared));
  acceleration[i] = a;
}

PER_PARTICLE(sph_kick) {
  const real slowing = motion[i].w < 0 ? 1 : 1 + p.kick * p.drag;
  motion[i].xyz = (motion[i].xyz + p.kick * acceleration[i].xyz) / slowing;
}

PER_PARTICLE(sph_drift) {
  const real4 own = motion[i];
  const real own_pressure = pressure[i];
  const Walls walls = walls_at(&p, position[i]);
  real4 flow = image_flows(&p, &walls, 0, own, own);
  for_neighbours(other) {
    const real4 theirs = motion[other.index];
    // Only what gravity does not explain diffuses, and only within the fluid.
    const real unevenness = own_pressure - pressure[other.index] - dot3(p.weight, other.offset);
    flow +=
        pair_flow(&p, other.offset, own - theirs, fabs(theirs.w), theirs.w < 0 ? 0 : unevenness);
    flow += image_flows(&p, &walls, other.offset, own, theirs);
  }
  real packed = density[i] + density[i] * p.dt * flow.w;
  real4 v = (real4)(own.xyz, 0);
  flow.w = 0;
  if (own.w < 0) {
    packed = density[i];
    flow = 0;
  }
  const real4 moved = wrapped4(position[i] + p.dt * (v + p.xsph * flow), p.low, p.high, p.periodic);
  watch(packed > 0 && packed < 4 * p.density ? moved : NAN);
  // The images stop all but the fastest spray before this does.
  const real4 x = clamp(moved, p.low, p.high);
  next_position[i] = clamp(x + (x - moved), p.low, p.high);
  velocity[i] = x == moved ? v : 0;
  density[i] = packed;
  next_pressure[i] = pressure_at(&p, packed);
}

PER_PARTICLE(sph_count) {
  real count = 0;
  for_neighbours(other) {
    count += 1;
  }
  acceleration[i].w = count;
}

// Leaves in x the share of space that fluid fills round a particle of it.
PER_PARTICLE(sph_filling) {
  real filled = motion[i].w;
  for_neighbours(other) {
    filled += fmax(motion[other.index].w, (real)0) * shape_at(nearness(&p, other.distance_squared));
  }
  acceleration[i].x = solid[i] ? 0 : p.peak * filled;
}
