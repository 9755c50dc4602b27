// A pass for a processor's cores: one work-item streams through each chunk.

#define RL_KERNEL __kernel __attribute__((reqd_work_group_size(1, 1, 1))) void

static inline void count_chunk(__global const KEY* keys, long begin, long end, Pass pass,
                               PLACE* counts) {
  // Two tables, so that a run of one digit does not wait for each count in turn.
  PLACE odd_counts[DIGITS];
  for (uint digit = 0; digit < DIGITS; ++digit) counts[digit] = odd_counts[digit] = 0;
  long i = begin;
  for (; i + 2 <= end; i += 2) {
    ++counts[digit_of(keys[i], pass)];
    ++odd_counts[digit_of(keys[i + 1], pass)];
  }
  if (i < end) ++counts[digit_of(keys[i], pass)];
  for (uint digit = 0; digit < DIGITS; ++digit) counts[digit] += odd_counts[digit];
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

  for (long i = begin; i < end; ++i) {
    const KEY key = keys[i];
    const ulong place = next[digit_of(key, pass)]++;
    new_keys[place] = key;
    for (int word = 0; word < WORDS; ++word) {
      new_values[place * WORDS + word] = values[i * WORDS + word];
    }
  }
}
