// A pass for a processor's cores: one work-item streams through each chunk.

#define RL_KERNEL __kernel __attribute__((reqd_work_group_size(1, 1, 1))) void

// Keys are taken a few at a time. A store to a place that is not yet known holds up later loads.
#define BATCH 8
#define EACH_KEY _Pragma("unroll") for (int k = 0; k < BATCH; ++k)

static inline void count_chunk(__global const KEY* keys, long i, long end, Pass pass,
                               PLACE* counts) {
  for (uint digit = 0; digit < DIGITS; ++digit) counts[digit] = 0;
  for (; i + BATCH <= end; i += BATCH) {
    uint digits[BATCH];
    EACH_KEY digits[k] = digit_of(keys[i + k], pass);
    EACH_KEY counts[digits[k]] += 1;
  }
  for (; i < end; ++i) ++counts[digit_of(keys[i], pass)];
}

static inline void move_value(__global const WORD* values, ulong from, __global WORD* new_values,
                              ulong to) {
  for (int word = 0; word < WORDS; ++word)
    new_values[to * WORDS + word] = values[from * WORDS + word];
}

RL_KERNEL rl_count_digits(PASS_PARAMETERS, __global const KEY* keys, ulong keys_offset,
                          __global PLACE* table) {
  const long chunk = get_group_id(0);
  PLACE counts[DIGITS];
  count_chunk(keys + keys_offset, chunk * chunk_size, min((chunk + 1) * chunk_size, size),
              make_pass(flip, shift, mask), counts);
  for (uint digit = 0; digit < DIGITS; ++digit) {
    table[digit * get_num_groups(0) + chunk] = counts[digit];
  }
}

// A single chunk counts for itself, and needs no `places`.
RL_KERNEL rl_move_keys(PASS_PARAMETERS, MOVE_PARAMETERS) {
  APPLY_OFFSETS;
  const Pass pass = make_pass(flip, shift, mask);
  const long chunk = get_group_id(0);
  const long begin = chunk * chunk_size;
  const long end = min(begin + chunk_size, size);
  PLACE next[DIGITS];
  if (get_num_groups(0) == 1) {
    count_chunk(keys, begin, end, pass, next);
    PLACE sum = 0;
    for (uint digit = 0; digit < DIGITS; ++digit) {
      sum += next[digit];
      next[digit] = sum - next[digit];
    }
  } else {
    for (uint digit = 0; digit < DIGITS; ++digit) {
      next[digit] = places[digit * get_num_groups(0) + chunk];
    }
  }

  long i = begin;
  for (; i + BATCH <= end; i += BATCH) {
    KEY batch[BATCH];
    PLACE to[BATCH];
    EACH_KEY batch[k] = keys[i + k];
    EACH_KEY to[k] = next[digit_of(batch[k], pass)]++;
    EACH_KEY new_keys[to[k]] = batch[k];
    EACH_KEY move_value(values, i + k, new_values, to[k]);
  }
  for (; i < end; ++i) {
    const PLACE to = next[digit_of(keys[i], pass)]++;
    new_keys[to] = keys[i];
    move_value(values, i, new_values, to);
  }
}
