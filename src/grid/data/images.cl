// Copies one value into a ghost cell from the cell that it is an image of. The ghost cells are
// numbered slab by slab. The slab of a periodic axis has that axis's ghost layers, and leaves those
// of earlier periodic axes to their own slabs, so edges and corners are written once.
//
// Defined by the host, as vectors with the axes that the domain lacks first:
//   SIZE, GHOSTS, WRAPS, STRIDES   cells, ghost layers, 1 if periodic, and the steps in the buffer
// and Bits, Count, ORIGIN, VALUES_EACH and COMPONENT_STRIDE. As macros, the sizes stay constants,
// which are cheap to divide by.

#define LAYERS(axis, own) (WRAPS.axis && ORDER.axis < ORDER.own ? 0 : GHOSTS.axis)
#define COUNT(axis, own) \
  ((Count)((ORDER.axis == ORDER.own ? 0 : SIZE.axis) + 2 * LAYERS(axis, own)))
#define ORDER ((int3)(0, 1, 2))

#define STEP(axis, own)                                         \
  cell = (long)(rest % COUNT(axis, own)) - LAYERS(axis, own);   \
  rest /= COUNT(axis, own);                                     \
  if (ORDER.axis == ORDER.own && cell >= 0) cell += SIZE.axis;  \
  to += cell * STRIDES.axis;                                    \
  if (WRAPS.axis && (cell < 0 || cell >= SIZE.axis))            \
    cell = (ulong)(cell + GHOSTS.axis * SIZE.axis) % SIZE.axis; \
  from += cell * STRIDES.axis;

// The ends of rows are far apart, so a processor would not fetch them ahead.
#define SLAB(own)                                                                     \
  if (WRAPS.own) {                                                                    \
    const Count size = COUNT(x, own) * COUNT(y, own) * COUNT(z, own) * VALUES_EACH;   \
    if (rest < size) {                                                                \
      STEP(z, own) STEP(y, own) STEP(x, own) values += (long)rest * COMPONENT_STRIDE; \
      if (ORDER.own == 2) RL_PREFETCH(values + to + 32 * STRIDES.y);                  \
      if (ORDER.own == 2) RL_PREFETCH(values + from + 32 * STRIDES.y);                \
      values[to] = values[from];                                                      \
      return;                                                                         \
    }                                                                                 \
    rest -= size;                                                                     \
  }

static inline void copy_image(__global Bits* values, Count rest) {
  long cell;
  long to = ORIGIN;
  long from = ORIGIN;
  SLAB(x) SLAB(y) SLAB(z)
}
