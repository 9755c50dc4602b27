// A scan that reads each element once, for sums that do not depend on how they are grouped. A
// work-group publishes the sum of its tile, and looks back over those of earlier tiles until it
// meets one that has also published the sum of all up to there.
//
// OpenCL does not promise that an earlier work-group is running. So one that has waited RL_PATIENCE
// times gives up before it writes anything, and a second launch scans such tiles. By then every
// tile's own sum is there, and nobody waits.

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

// Word 0 of `board` holds the stamp of the last call in which a work-group gave up. Each tile has
// RL_WORDS after it. A word is 32 bits of a sum under a mark, which is the call's stamp plus one of
// these. So a word speaks for itself, needs no fence, and is never cleared.
#define RL_NOTHING 0
#define RL_OWN_SUM 1
#define RL_ALL_SO_FAR 2
#define RL_WORDS ((sizeof(rl_Item) + 3) / 4)

typedef volatile __global ulong* rl_Board;
typedef union {
  rl_Item item;
  uint words[RL_WORDS];
} rl_Words;

#if RL_PTX
// There a volatile access is atomic, and far cheaper.
#define RL_READ(word) (*(word))
#define RL_WRITE(word, value) (*(word) = (value))
#else
#define RL_READ(word) atom_add(word, 0)
#define RL_WRITE(word, value) atom_xchg(word, value)
#endif

static inline void rl_publish(rl_Board board, long tile, uint mark, rl_Item sum) {
  rl_Words parts = {0};
  parts.item = sum;
  for (uint k = 0; k < RL_WORDS; ++k) {
    RL_WRITE(board + 1 + tile * RL_WORDS + k, (ulong)mark << 32 | parts.words[k]);
  }
}

// Tells what `sum` is then. Words that are caught halfway through a change count as nothing.
static inline uint rl_peek(rl_Board board, long tile, uint stamp, rl_Item* sum) {
  rl_Words parts;
  uint lowest = UINT_MAX;
  uint highest = 0;
  for (uint k = 0; k < RL_WORDS; ++k) {
    const ulong word = RL_READ(board + 1 + tile * RL_WORDS + k);
    parts.words[k] = (uint)word;
    lowest = min(lowest, (uint)(word >> 32));
    highest = max(highest, (uint)(word >> 32));
  }
  *sum = parts.item;
  return lowest == highest && lowest > stamp ? lowest - stamp : RL_NOTHING;
}

// Sets `before` to the sum of all earlier tiles, or gives up. `nearest` must be 0.
RL_INLINE bool rl_look_back(rl_Board board, long tile, uint stamp, __local uint* nearest,
                            __local rl_Item* cells, rl_Item* before) {
  const uint item = get_local_id(0);
  uint found = 0;
  *before = rl_neutral();
  for (long first = tile - RL_WINDOW; found == 0; first -= RL_WINDOW) {
    rl_Item sum = rl_neutral();
    if (item < RL_WINDOW) {
      uint state = first + item < 0 ? RL_ALL_SO_FAR : RL_NOTHING;
      for (uint tries = 0; state == RL_NOTHING && tries < RL_PATIENCE; ++tries) {
        state = rl_peek(board, first + item, stamp, &sum);
      }
      if (state != RL_OWN_SUM) atomic_max(nearest, 2 * item + 2 + (state == RL_NOTHING));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    found = *nearest;
    rl_Item part;
    rl_group_scan(item + 1 >= found / 2 && found % 2 == 0 ? sum : rl_neutral(), cells, &part);
    *before = rl_combine(part, *before);
  }
  return found % 2 == 0;
}

// This tile, or the work-group's next one that is still to be scanned.
static inline long rl_open_tile(rl_Board board, long tile, long end, uint stamp, bool is_second) {
  rl_Item sum;
  while (is_second && tile * RL_TILE < end && rl_peek(board, tile, stamp, &sum) == RL_ALL_SO_FAR) {
    tile += get_num_groups(0);
  }
  return tile;
}

// The first launch has a work-group for each tile, and the second any number.
RL_KERNEL rl_scan_tiles(RL_PARAMETERS, rl_Board board, uint stamp, uint is_second,
                        __global void* last, ulong offset) {
  __local rl_Item cells[RL_CELLS];
  __local rl_Item sums[RL_TILE];
  __local uint nearest;
  const bool leads = get_local_id(0) == 0;
  if (rl_size == 0 && leads) ((__global Sum*)last)[offset] = rl_identity();
  const long end = !is_second || RL_READ(board) == stamp ? rl_size : 0;

  long tile = rl_open_tile(board, get_group_id(0), end, stamp, is_second);
  while (tile * RL_TILE < end) {
    rl_Item items[RL_ITEMS];
    rl_load_stripes(RL_ARGUMENTS, tile * RL_TILE, items);
    if (leads) nearest = 0;
    const rl_Item own = rl_scan_tile(items, sums, cells);
    if (leads && !is_second) rl_publish(board, tile, stamp + RL_OWN_SUM, own);

    rl_Item before;
    if (rl_look_back(board, tile, stamp, &nearest, cells, &before)) {
      const rl_Item all = rl_combine(before, own);
      if (leads && !is_second) rl_publish(board, tile, stamp + RL_ALL_SO_FAR, all);
      rl_store_tile(RL_ARGUMENTS, tile * RL_TILE, items, sums, before, all,
                    (__global Sum*)last + offset);
    } else if (leads) {
      RL_WRITE(board, stamp);
    }
    tile = rl_open_tile(board, tile + get_num_groups(0), end, stamp, is_second);
    // Without it, PoCL sends every work-item down the branches that the first one takes.
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
