// The first half of a pass for devices whose work-items run side by side. A work-group takes a
// chunk, a tile at a time.

#define TILE (RL_GROUP * RL_ITEMS)
#define RL_KERNEL __kernel __attribute__((reqd_work_group_size(RL_GROUP, 1, 1))) void
#define EACH_ITEM _Pragma("unroll") for (int k = 0; k < RL_ITEMS; ++k)
#define EACH_DIGIT for (uint digit = get_local_id(0); digit < DIGITS; digit += RL_GROUP)

// In this form the compiler keeps one address, and not one for each k.
#define STRIPE(tile) ((tile) + item)[k * RL_GROUP]

RL_KERNEL rl_count_digits(PASS_PARAMETERS, __global const KEY* keys, ulong keys_offset,
                          __global PLACE* table) {
  __local uint counts[DIGITS];
  const Pass pass = make_pass(flip, shift, mask);
  // Backwards, so that rl_move_keys finds its first chunks in the cache.
  const long chunk = get_num_groups(0) - 1 - get_group_id(0);
  const long end = min((chunk + 1) * chunk_size, size);
  keys += keys_offset;
  EACH_DIGIT counts[digit] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  long i = chunk * chunk_size + get_local_id(0);
  for (; i + TILE - RL_GROUP < end; i += TILE) {
    KEY own[RL_ITEMS];
    EACH_ITEM own[k] = keys[i + k * RL_GROUP];
    EACH_ITEM atomic_inc(counts + digit_of(own[k], pass));
  }
  for (; i < end; i += RL_GROUP) atomic_inc(counts + digit_of(keys[i], pass));
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH_DIGIT table[digit * get_num_groups(0) + chunk] = counts[digit];
}
