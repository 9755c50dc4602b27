// Stands in for PoCL's functions of vectors that are wrong in some lanes. An overload with
// enable_if is preferred to the driver's, but only by the code that follows it.
#ifndef RINGLET_DRIVER_MATH
#define RL_STAND_IN static inline __attribute__((overloadable))
#define RL_PREFERRED __attribute__((enable_if(1, "")))

// A lane from 2^23 on spoils the small ones.
#define RL_TRIGONOMETRIC(rl_f, rl_n)                                       \
  RL_STAND_IN float##rl_n rl_driver_##rl_f(float##rl_n rl_x) {             \
    return rl_f(rl_x);                                                     \
  }                                                                        \
  RL_STAND_IN float##rl_n rl_f(float##rl_n rl_x) RL_PREFERRED {            \
    if (all(fabs(rl_x) < 0x1p23f)) return rl_driver_##rl_f(rl_x);          \
    for (int rl_k = 0; rl_k < rl_n; ++rl_k) rl_x[rl_k] = rl_f(rl_x[rl_k]); \
    return rl_x;                                                           \
  }
#define RL_SINCOS(rl_space, rl_n)                                                                  \
  RL_STAND_IN float##rl_n sincos(float##rl_n rl_x, rl_space float##rl_n* rl_cosine) RL_PREFERRED { \
    *rl_cosine = cos(rl_x);                                                                        \
    return sin(rl_x);                                                                              \
  }
#define RL_OF_FLOATS(rl_n)    \
  RL_TRIGONOMETRIC(sin, rl_n) \
  RL_TRIGONOMETRIC(cos, rl_n) \
  RL_TRIGONOMETRIC(tan, rl_n) \
  RL_SINCOS(__private, rl_n)  \
  RL_SINCOS(__local, rl_n)    \
  RL_SINCOS(__global, rl_n)

RL_OF_FLOATS(2)
RL_OF_FLOATS(3)
RL_OF_FLOATS(4)
RL_OF_FLOATS(8)
RL_OF_FLOATS(16)

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Powers of eight doubles are wrong with AVX-512, and those of four are right.
#define RL_POWER(rl_f, rl_type)                                                                    \
  RL_STAND_IN double8 rl_f(double8 rl_x, rl_type##8 rl_y) RL_PREFERRED {                           \
    return (double8)(rl_f(rl_x.s0123, rl_y.s0123), rl_f(rl_x.s4567, rl_y.s4567));                  \
  }                                                                                                \
  RL_STAND_IN double16 rl_f(double16 rl_x, rl_type##16 rl_y) RL_PREFERRED {                        \
    return (double16)(rl_f(rl_x.s01234567, rl_y.s01234567), rl_f(rl_x.s89abcdef, rl_y.s89abcdef)); \
  }

RL_POWER(pow, double)
RL_POWER(powr, double)
RL_POWER(pown, int)
RL_POWER(rootn, int)

// For some lanes these never return.
#define RL_REMAINDER(rl_f, rl_n)                                                       \
  RL_STAND_IN double##rl_n rl_f(double##rl_n rl_x, double##rl_n rl_y) RL_PREFERRED {   \
    for (int rl_k = 0; rl_k < rl_n; ++rl_k) rl_x[rl_k] = rl_f(rl_x[rl_k], rl_y[rl_k]); \
    return rl_x;                                                                       \
  }
#define RL_OF_DOUBLES(rl_n) RL_REMAINDER(fmod, rl_n) RL_REMAINDER(remainder, rl_n)

RL_OF_DOUBLES(2)
RL_OF_DOUBLES(3)
RL_OF_DOUBLES(4)
RL_OF_DOUBLES(8)
RL_OF_DOUBLES(16)
#endif
#endif
