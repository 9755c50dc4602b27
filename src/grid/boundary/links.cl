// The links that end in a flagged cell. Element i of the flags is counted from their first ghost
// cell. Axes that the domain lacks have one cell, no ghosts, and a stride of 1.
#define FINDER flags, first, size, ghosts, wraps, strides, directions, direction_count, i
#define FINDER_PARAMETERS                                                                     \
  __global const uchar *flags, long first, int4 size, int4 ghosts, int4 wraps, long4 strides, \
      __global const int4 *directions, int direction_count, long i

static inline int3 flagged_cell(long i, long4 strides, int4 ghosts) {
  const long in_plane = i % strides.x;
  const long in_row = in_plane % strides.y;
  return convert_int3((long3)(i / strides.x, in_plane / strides.y, in_row)) - ghosts.xyz;
}

static inline int3 start_of(int3 end, int4 direction, int4 size, int4 wraps) {
  const int3 cell = end - direction.xyz;
  return cell + wraps.xyz * size.xyz * ((cell >= size.xyz) - (cell < 0));
}

// One bit for each direction.
static inline uint links_into(FINDER_PARAMETERS) {
  if (flags[first + i] == 0) return 0;
  const int3 end = flagged_cell(i, strides, ghosts);
  const int3 outer = ghosts.xyz * (1 - wraps.xyz);
  if (any((end < -outer) | (end >= size.xyz + outer))) return 0;
  uint found = 0;
  for (int k = 0; k < direction_count; ++k) {
    const int3 cell = start_of(end, directions[k], size, wraps);
    if (any((cell < 0) | (cell >= size.xyz))) continue;
    const long3 steps = convert_long3(cell + ghosts.xyz) * strides.xyz;
    if (flags[first + steps.x + steps.y + steps.z] == 0) found |= 1u << k;
  }
  return found;
}

static inline void list_links(FINDER_PARAMETERS, __global int4* entries, __global ushort* labels) {
  const uint found = links_into(FINDER);
  for (int k = 0; k < direction_count; ++k) {
    if ((found >> k & 1) == 0) continue;
    *labels = flags[first + i] * 32 + k;
    const int3 cell = start_of(flagged_cell(i, strides, ghosts), directions[k], size, wraps);
    *entries++ = (int4)(cell, *labels++);
  }
}
