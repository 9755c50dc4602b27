// The Landau-Lifshitz-Gilbert equation by Heun's steps; docs/particle-models.md has the equations.

// dm/dt in units of gamma / (1 + alpha^2). `applied` holds the fields that do not depend on m.
static inline real4 rate_of(const rl_Parameters* p, real4 m, real4 applied, real torque) {
  real4 field = applied + dot3(m, p->anisotropy) * p->easy_axis - p->demagnetization * m;
#if IS_ASYMMETRIC
  torque /= 1 + p->skew * dot3(m, p->polarizer);
#endif
  field += torque * cross(m, p->polarizer);
  const real4 turn = cross(field, m);
  return turn + p->damping * cross(m, turn);
}

PER_PARTICLE(macrospin_start) {
  const real4 m = position[i] = normalize(p.is_given ? position[i] : p.direction);
  side[i] = dot3(m, p.easy_axis) < 0 ? -1 : 1;
}

// A launch takes many steps. For each, `schedule` has the time since a pulse without a top would
// have half fallen, gamma dt / (1 + alpha^2), the thermal field's deviation, and how far it has
// risen.
PER_PARTICLE(macrospin) {
  real4 m = position[i];
  const real peak = current[i];
  const real top = pulse[i];
  const long stream = id[i];
  for (int k = 0; k < (int)p.steps; ++k) {
    const real4 now = schedule[k];
    const real fallen = clamp((real)0.5 + (now.x - top) * p.fall_rate, (real)0, (real)1);
    const real flowing = peak * (now.w - fallen);
    real4 applied = p.field + flowing * p.field_like;
#if IS_WARM
    const float4 random = philox_normal4(p.seed, stream, p.first_step + k);
    applied += now.z * (real4)(random.x, random.y, random.z, 0);
#endif
    const real4 first = rate_of(&p, m, applied, flowing * p.torque);
    m += now.y / 2 * (first + rate_of(&p, m + now.y * first, applied, flowing * p.torque));
    m *= rsqrt(dot3(m, m));
  }
  position[i] = m;
}
