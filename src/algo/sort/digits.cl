// One pass of a radix sort orders the keys by one digit of 8 bits, and keeps the order of equal
// ones. rl_count_digits fills a table of [digit][chunk], the host scans it, and rl_move_keys puts
// each key in its place. Keys are never changed, only read in another order.
//
// Defined by the host:
//   KEY, FLOAT_KEYS   an unsigned type as wide as a key, and whether it holds a float
//   WORD, WORDS       a value is so many of this unsigned type; none without values
//   PLACE             a type that can count the keys

#define DIGITS 256
#define TOP_BIT ((KEY)1 << (8 * sizeof(KEY) - 1))

typedef struct {
  KEY flip;  // Of the top bit for signed keys, and of all to descend.
  uint shift;
  uint mask;
} Pass;

static inline Pass make_pass(ulong flip, uint shift, uint mask) {
  const Pass pass = {(KEY)flip, shift, mask};
  return pass;
}

static inline uint digit_of(KEY key, Pass pass) {
#if FLOAT_KEYS
  const KEY infinity = (KEY)(sizeof(KEY) == 4 ? 0x7f800000 : 0x7ff0000000000000);
  const KEY magnitude = key & ~TOP_BIT;
  key = (key & TOP_BIT) ? TOP_BIT - magnitude : TOP_BIT + magnitude;
  if (magnitude > infinity) key = ~(KEY)0;
#endif
  return (uint)((key ^ pass.flip) >> pass.shift) & pass.mask;
}

#define PASS_PARAMETERS long size, long chunk_size, ulong flip, uint shift, uint mask

// Each array comes as a buffer and an offset.
#define MOVE_PARAMETERS                                                                  \
  __global const KEY *restrict keys, ulong keys_offset, __global KEY *restrict new_keys, \
      ulong new_keys_offset, __global const WORD *restrict values, ulong values_offset,  \
      __global WORD *restrict new_values, ulong new_values_offset,                       \
      __global const PLACE *restrict places

#define APPLY_OFFSETS              \
  keys += keys_offset;             \
  new_keys += new_keys_offset;     \
  values += values_offset * WORDS; \
  new_values += new_values_offset * WORDS
