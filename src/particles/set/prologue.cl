// What every kernel on particles starts with, after the types real, real4, wide and wide4.

// Sums over all particles use `wide`, which is double wherever the device has it.
static inline wide4 widen(real4 v) {
  return (wide4)(v.x, v.y, v.z, v.w);
}

// Written out, because some drivers' dot and length guard against overflow at a high price.
static inline real dot3(real4 a, real4 b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

// For formulas, as pow and pown take far longer.
static inline real rl_square(real x) {
  return x * x;
}

static inline real rl_cube(real x) {
  return x * x * x;
}

// Notes the first step, and in it the lowest id, at which a value is not finite.
#define watch(value)                                              \
  if (!isfinite(dot3((real4)(value)*0, (real4)0))) {              \
    const uint rl_turn = (uint)(p.step % RL_WATCHED_STEPS);       \
    if (atomic_min(&rl_alarm[0], rl_turn) >= rl_turn) {           \
      atomic_min(&rl_alarm[1], (uint)min(id[i], (long)UINT_MAX)); \
    }                                                             \
  }

// Brings a coordinate into [low, high).
static inline real wrapped(real x, real low, real high) {
  if (!(x < low || x >= high)) return x;
  x -= (high - low) * floor((x - low) / (high - low));
  return x < low || x >= high ? low : x;
}

// The same, along the axes where `periodic` is not 0.
static inline real4 wrapped4(real4 x, real4 low, real4 high, real4 periodic) {
  if (periodic.x != 0) x.x = wrapped(x.x, low.x, high.x);
  if (periodic.y != 0) x.y = wrapped(x.y, low.y, high.y);
  if (periodic.z != 0) x.z = wrapped(x.z, low.z, high.z);
  return x;
}
