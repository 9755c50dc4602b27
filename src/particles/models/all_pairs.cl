// The field of all bodies at each of them. A work-item takes LANES bodies, GROUP apart, through one
// slice of the others. `sums` is [slice][body], with the potential in x if POTENTIAL is set.
// If HAS_SECONDS is, `seconds` has the bodies' velocities for the RATES, or else what their
// positions lack.

typedef struct {
  Lanes x, y, z;
} Vectors;

static inline Lanes inverse_root(Lanes x) {
#if HAS_PTX
  // As exact as rsqrt, and a single instruction, since it takes a denormal for 0.
  union {
    Lanes all;
    float each[LANES];
  } roots = {x};
#pragma unroll
  for (int lane = 0; lane < LANES; ++lane) {
    __asm__("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(roots.each[lane]));
  }
  return roots.all;
#else
  return rsqrt(x);
#endif
}

static inline Lanes greater(Lanes a, Lanes b) {
  return a < b ? b : a;
}

// `self` is the other body's place, counted from this work-item's first.
static inline void attract(Vectors* sum, const Vectors* own, const Vectors* own_second, real4 other,
                           real4 second, real softening_squared, bool may_be_self, int self) {
  Lanes x = other.x - own->x;
  Lanes y = other.y - own->y;
  Lanes z = other.z - own->z;
#if HAS_SECONDS
  const Vectors more = {second.x - own_second->x, second.y - own_second->y,
                        second.z - own_second->z};
#endif
#if HAS_SECONDS && !RATES
  x += more.x;
  y += more.y;
  z += more.z;
#endif
  Lanes inverse = inverse_root(x * x + (y * y + (z * z + softening_squared)));
  if (may_be_self) inverse = LANE_PLACES == (real)self ? 0 : inverse;
#if POTENTIAL
  sum->x += other.w * inverse;
#elif RATES
  if (other.w > 0) {
    const Lanes speed_squared = more.x * more.x + more.y * more.y + more.z * more.z;
    sum->x += other.w * inverse * (inverse * inverse);
    sum->y = greater(sum->y, speed_squared * (inverse * inverse));
  }
#else
  const Lanes pull = other.w * inverse * (inverse * inverse);
  sum->x += pull * x;
  sum->y += pull * y;
  sum->z += pull * z;
#endif
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void all_pairs(
    __global const real4* restrict bodies, __global const real4* restrict seconds,
    __global real4* restrict sums, uint count, uint slice_size, real softening_squared) {
  const uint block = get_group_id(0) * (GROUP * LANES);
  const uint first = block + get_local_id(0);
  union {
    Vectors vectors;
    real lanes[3][LANES];
  } own, own_second, total = {{0, 0, 0}};
#pragma unroll
  for (int lane = 0; lane < LANES; ++lane) {
    const real4 body = bodies[min(first + lane * GROUP, count - 1)];
    own.lanes[0][lane] = body.x;
    own.lanes[1][lane] = body.y;
    own.lanes[2][lane] = body.z;
#if HAS_SECONDS
    const real4 second = seconds[min(first + lane * GROUP, count - 1)];
    own_second.lanes[0][lane] = second.x;
    own_second.lanes[1][lane] = second.y;
    own_second.lanes[2][lane] = second.z;
#endif
  }

#if GROUP > 1
  __local real4 tile[TILE];
#endif
  const uint begin = get_group_id(1) * slice_size;
  const uint end = min(begin + slice_size, count);
  for (uint start = begin; start < end; start += TILE) {
    const uint size = min(end - start, (uint)TILE);
#if GROUP > 1
    for (uint k = get_local_id(0); k < TILE; k += GROUP) tile[k] = bodies[min(start + k, end - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
#else
    __global const real4* tile = bodies + start;
#endif
    // A sum for each tile loses fewer digits than one running sum.
    Vectors sum = {0, 0, 0};
    if (size == TILE && (start + TILE <= block || start >= block + GROUP * LANES)) {
#pragma unroll UNROLL
      for (uint k = 0; k < TILE; ++k) {
        attract(&sum, &own.vectors, &own_second.vectors, tile[k],
                HAS_SECONDS ? seconds[start + k] : 0, softening_squared, false, 0);
      }
    } else {
      for (uint k = 0; k < size; ++k) {
        attract(&sum, &own.vectors, &own_second.vectors, tile[k],
                HAS_SECONDS ? seconds[start + k] : 0, softening_squared, true,
                (int)(start + k - first));
      }
    }
    total.vectors.x += sum.x;
    total.vectors.y = RATES ? greater(total.vectors.y, sum.y) : total.vectors.y + sum.y;
    total.vectors.z += sum.z;
#if GROUP > 1
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
  }

#pragma unroll
  for (int lane = 0; lane < LANES; ++lane) {
    if (first + lane * GROUP < count) {
      sums[get_group_id(1) * count + first + lane * GROUP] =
          (real4)(total.lanes[0][lane], total.lanes[1][lane], total.lanes[2][lane], 0);
    }
  }
}
