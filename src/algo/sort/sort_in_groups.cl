// The second half. A work-group sorts each tile in local memory first, so that equal digits are
// written together.
//
// What it sorts are tags, each a digit and the key's place in the tile, so the work does not depend
// on the width of keys and values. It takes two rounds of four bits, and needs no atomics.

#define DIGIT(tag) ((tag) >> 16)
#define ORIGIN(tag) ((tag)&0xffff)

// Orders `tags` by their four bits at `shift`. It starts and ends with a barrier.
RL_INLINE void sort_tags(__local uint* tags, uint shift, __local uint4* counters,
                         __local uint* cells) {
  const uint item = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);

  // A work-item counts its own row in 16 fields of four bits, and notes each tag's rank among them.
  uint own[RL_ITEMS];
  ulong fields = 0;
  EACH_ITEM {
    const uint tag = (tags + item * RL_ITEMS)[k];
    const uint field = (tag >> shift & 15) * 4;
    own[k] = tag | (uint)(fields >> field) << 28;
    fields += 1ul << field;
  }

  // A word of [8][work-item] counts the value v in its low half, and v + 8 in its high half.
  __local uint* words = (__local uint*)counters + item;
#pragma unroll
  for (uint v = 0; v < 8; ++v) {
    words[v * RL_GROUP] = ((uint)fields >> 4 * v & 15) | ((uint)(fields >> 32) >> 4 * v & 15) << 16;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint4 first = counters[2 * item];
  const uint4 second = counters[2 * item + 1];
  const uint4 low = (uint4)(0, first.x, first.x + first.y, first.x + first.y + first.z);
  const uint middle = low.w + first.w;
  const uint4 high =
      middle + (uint4)(0, second.x, second.x + second.y, second.x + second.y + second.z);
  uint total;
  uint before = rl_group_scan(high.w + second.w, cells, &total);
  before += total << 16;  // The high halves follow all of the low ones.
  counters[2 * item] = before + low;
  counters[2 * item + 1] = before + high;
  barrier(CLK_LOCAL_MEM_FENCE);

  EACH_ITEM {
    const uint v = own[k] >> shift;
    const uint start = words[(v & 7) * RL_GROUP] >> (v & 8) * 2 & 0xffff;
    tags[start + (own[k] >> 28)] = own[k] & 0xffffff;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// A single tile is in order once it is sorted, and needs no `places`.
RL_KERNEL rl_move_keys(PASS_PARAMETERS, MOVE_PARAMETERS) {
  __local STAGE stage[TILE];  // Tags, then keys, then values.
  __local uint4 counters[2 * RL_GROUP];
  __local uint cells[RL_CELLS];
  __local ushort run_begin[DIGITS];
  __local ushort run_end[DIGITS];
  __local PLACE next[DIGITS];    // Where the chunk's next key with this digit goes.
  __local PLACE shifts[DIGITS];  // From a place in the sorted tile to that in the array.
  __local uint* tags = (__local uint*)stage;

  APPLY_OFFSETS;
  const Pass pass = make_pass(flip, shift, mask);
  const uint item = get_local_id(0);
  const long chunk = get_group_id(0);
  const long end = min((chunk + 1) * chunk_size, size);
  const bool alone = size <= TILE;
  EACH_DIGIT {
    next[digit] = alone ? 0 : places[digit * get_num_groups(0) + chunk];
    run_begin[digit] = run_end[digit] = 0;
  }

  for (long first = chunk * chunk_size; first < end; first += TILE) {
    const int left = (int)min((long)TILE, end - first) - (int)item;
    KEY own[RL_ITEMS];
    EACH_ITEM own[k] = k * RL_GROUP < left ? STRIPE(keys + first) : 0;
    // What lies past the end gets the last digit, and so stays at the end.
    EACH_ITEM {
      const uint digit = k * RL_GROUP < left ? digit_of(own[k], pass) : DIGITS - 1;
      STRIPE(tags) = (digit << 16 | item) + k * RL_GROUP;
    }
    sort_tags(tags, 16, counters, cells);
    sort_tags(tags, 20, counters, cells);

    uint sorted[RL_ITEMS];
    EACH_ITEM {
      sorted[k] = STRIPE(tags);
      const uint previous = DIGIT(k > 0 || item > 0 ? STRIPE(tags - 1) : sorted[k]);
      if (previous != DIGIT(sorted[k])) {
        run_end[previous] = run_begin[DIGIT(sorted[k])] = item + k * RL_GROUP;
      }
    }
    if (item == RL_GROUP - 1) run_end[DIGIT(sorted[RL_ITEMS - 1])] = TILE;
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH_DIGIT {
      shifts[digit] = alone ? 0 : next[digit] - run_begin[digit];
      next[digit] += run_end[digit] - run_begin[digit];
      run_begin[digit] = run_end[digit] = 0;
    }
    __local KEY* tile_keys = (__local KEY*)stage;
    EACH_ITEM STRIPE(tile_keys) = own[k];
    barrier(CLK_LOCAL_MEM_FENCE);

    EACH_ITEM {
      const PLACE place = shifts[DIGIT(sorted[k])] + item + k * RL_GROUP;
      if (k * RL_GROUP < left) new_keys[place] = tile_keys[ORIGIN(sorted[k])];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

#if WORDS > 0
    __local WORD* tile_words = (__local WORD*)stage;
    for (int word = 0; word < WORDS; ++word) {
      __global const WORD* own_words = values + (first + item) * WORDS + word;
      EACH_ITEM {
        if (k * RL_GROUP < left) STRIPE(tile_words) = own_words[k * RL_GROUP * WORDS];
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      EACH_ITEM {
        const PLACE place = shifts[DIGIT(sorted[k])] + item + k * RL_GROUP;
        if (k * RL_GROUP < left) {
          new_values[(ulong)place * WORDS + word] = tile_words[ORIGIN(sorted[k])];
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
#endif
  }
}
