// sort_in_groups.cl for NVIDIA's GPUs, whose warps rank 32 keys at a time by voting on each bit of
// their digits. A warp has a stretch of the tile to itself. RL_GROUP is at least DIGITS.

#define WARPS (RL_GROUP / 32)
#define SYNC_WARP() __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory")
#define PREFETCH(address) __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(address))

// The lanes whose digit equals this one's.
RL_INLINE uint lanes_with(uint digit) {
  uint lanes = ~0u;
#pragma unroll
  for (uint bit = 1; bit < DIGITS; bit *= 2) {
    uint alike;
    __asm__ volatile(
        "{ .reg .pred set;"
        "  setp.ne.u32 set, %1, 0;"
        "  vote.sync.ballot.b32 %0, set, 0xffffffff;"
        "  @!set not.b32 %0, %0; }"
        : "=r"(alike)
        : "r"(digit & bit));
    lanes &= alike;
  }
  return lanes;
}

// A single tile is in order once it is sorted, and needs no `places`.
RL_KERNEL rl_move_keys(PASS_PARAMETERS, MOVE_PARAMETERS) {
  // Counts, then keys, then values. The larger a tile is, the fewer sectors are written in part.
  __local STAGE stage[TILE] __attribute__((aligned(16)));
  __local ushort(*counts)[DIGITS] = (__local ushort(*)[DIGITS])stage;
  __local uint cells[RL_CELLS];
  __local PLACE shifts[DIGITS];  // From a place in the sorted tile to that in the array.

  APPLY_OFFSETS;
  const Pass pass = make_pass(flip, shift, mask);
  const uint item = get_local_id(0);
  const uint lane = item % 32;
  const uint start = item / 32 * 32 * RL_ITEMS + lane;  // Of its keys in a tile, 32 apart.
  __local ushort* own_counts = counts[item / 32];
  const long chunk = get_group_id(0);
  const long end = min((chunk + 1) * chunk_size, size);
  const bool alone = size <= TILE;
  // Where the chunk's next key with the digit `item` goes.
  PLACE next = alone || item >= DIGITS ? 0 : places[item * get_num_groups(0) + chunk];

  for (long first = chunk * chunk_size; first < end; first += TILE) {
    const int length = (int)min((long)TILE, end - first);
    const int left = length - (int)start;
    KEY own[RL_ITEMS];
    EACH_ITEM own[k] = k * 32 < left ? (keys + first + start)[k * 32] : 0;
    const long ahead = first + TILE + item * (128 / sizeof(KEY));
    if (ahead < min(first + 2 * TILE, end)) PREFETCH(keys + ahead);
#if WORDS == 1
    const long words_ahead = first + item * (128 / sizeof(WORD));
    if (words_ahead < first + length) PREFETCH(values + words_ahead);
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    ((__local uint4*)own_counts)[lane] = 0;  // All 256.
    SYNC_WARP();

    uint ranks[RL_ITEMS];
    EACH_ITEM {
      // What lies past the end gets the last digit, and so stays at the end.
      const uint digit = k * 32 < left ? digit_of(own[k], pass) : DIGITS - 1;
      const uint lanes = lanes_with(digit);
      const uint rank = own_counts[digit] + popcount(lanes & ((1u << lane) - 1));
      SYNC_WARP();
      if (lanes >> lane == 1) own_counts[digit] = rank + 1;
      SYNC_WARP();
      ranks[k] = digit << 16 | rank;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint count = 0;
    if (item < DIGITS) {
#pragma unroll
      for (uint warp = 0; warp < WARPS; ++warp) count += counts[warp][item];
    }
    uint total;
    uint before = rl_group_scan(count, cells, &total);
    if (item < DIGITS) {
      shifts[item] = alone ? 0 : next - before;
      next += count;
#pragma unroll
      for (uint warp = 0; warp < WARPS; ++warp) {
        const uint in_warp = counts[warp][item];
        counts[warp][item] = before;
        before += in_warp;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH_ITEM ranks[k] = own_counts[ranks[k] >> 16] + (ranks[k] & 0xffff);
    barrier(CLK_LOCAL_MEM_FENCE);
    __local KEY* tile_keys = (__local KEY*)stage;
    EACH_ITEM tile_keys[ranks[k]] = own[k];
    barrier(CLK_LOCAL_MEM_FENCE);

    const int stripes_left = length - (int)item;
    PLACE targets[RL_ITEMS];
    EACH_ITEM {
      const KEY key = STRIPE(tile_keys);
      targets[k] = shifts[digit_of(key, pass)] + item + k * RL_GROUP;
      if (k * RL_GROUP < stripes_left) new_keys[targets[k]] = key;
    }

#if WORDS > 0
    __local WORD* tile_words = (__local WORD*)stage;
    for (int word = 0; word < WORDS; ++word) {
      __global const WORD* own_words = values + (first + start) * WORDS + word;
      WORD loaded[RL_ITEMS];
      EACH_ITEM loaded[k] = k * 32 < left ? own_words[k * 32 * WORDS] : 0;
      barrier(CLK_LOCAL_MEM_FENCE);
      EACH_ITEM tile_words[ranks[k]] = loaded[k];
      barrier(CLK_LOCAL_MEM_FENCE);
      EACH_ITEM {
        if (k * RL_GROUP < stripes_left) {
          new_values[(ulong)targets[k] * WORDS + word] = STRIPE(tile_words);
        }
      }
    }
#endif
  }
}
