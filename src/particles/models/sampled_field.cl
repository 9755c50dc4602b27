// Linear interpolation between the centres of cells, and on to the walls. It needs p.low, p.high
// and p.periodic.

typedef struct {
  long below, above;
  real share;  // Of the one above.
} Bracket;

static inline Bracket bracket(real x, real low, real high, real cells, real periodic) {
  const real inside = periodic != 0 ? wrapped(x, low, high) : x;
  const real place =
      fmin(fmax((inside - low) / (high - low), (real)0), (real)1) * cells - (real)0.5;
  const real below = periodic != 0 ? floor(place) : clamp(floor(place), (real)0, cells - 2);
  const Bracket found = {below < 0 ? cells - 1 : below, below + 1 < cells ? below + 1 : 0,
                         place - below};
  return found;
}

static inline real4 sample(const rl_Parameters* p, __global const FieldValue* field, real4 cells,
                           int components, real4 x) {
  const Bracket along[3] = {
    bracket(x.x, p->low.x, p->high.x, cells.x, p->periodic.x),
    bracket(x.y, p->low.y, p->high.y, cells.y, p->periodic.y),
#if DIMENSIONS == 3
    bracket(x.z, p->low.z, p->high.z, cells.z, p->periodic.z),
#endif
  };
  const long sizes[3] = {cells.x, cells.y, cells.z};
  real4 sum = 0;
#pragma unroll
  for (int corner = 0; corner < 1 << DIMENSIONS; ++corner) {
    long cell = 0;
    real weight = 1;
#pragma unroll
    for (int axis = 0; axis < DIMENSIONS; ++axis) {
      const bool is_above = corner >> axis & 1;
      cell = cell * sizes[axis] + (is_above ? along[axis].above : along[axis].below);
      weight *= is_above ? along[axis].share : 1 - along[axis].share;
    }
    __global const FieldValue* value = field + cell * components;
    sum += weight * (real4)((real)value[0], (real)value[1], components > 2 ? (real)value[2] : 0, 0);
  }
  return sum;
}
