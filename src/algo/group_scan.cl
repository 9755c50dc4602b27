// The scan of one rl_Item from each of a work-group's RL_GROUP work-items, in rows of 16.

// Arrays stay in registers only across calls that are inlined, and PoCL 3.1's compiler can crash on
// a barrier in a function that is not. Oclgrind cannot run what forced inlining leaves behind.
#ifdef __SPIR__
#define RL_INLINE static inline
#else
#define RL_INLINE static inline __attribute__((always_inline))
#endif

#define RL_ROWS (RL_GROUP / 16)
// The seventeenth cell of a row holds its sum, and keeps the rows in different banks.
#define RL_CELLS (RL_ROWS * 17)

// Gives the sum of the items of all earlier work-items, and sets `total` to the sum of all. It has
// barriers inside, and needs none before the next call with the same `cells`.
RL_INLINE rl_Item rl_group_scan(rl_Item own, __local rl_Item* cells, rl_Item* total) {
  const uint item = get_local_id(0);
  const uint own_row = item / 16;
  cells[item + own_row] = own;
  barrier(CLK_LOCAL_MEM_FENCE);

  if (item < RL_ROWS) {
    __local rl_Item* row = cells + item * 17;
    rl_Item sum = rl_neutral();
#pragma unroll
    for (uint k = 0; k < 16; ++k) {
      const rl_Item next = row[k];
      row[k] = sum;
      sum = rl_combine(sum, next);
    }
    row[16] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  rl_Item before = rl_neutral();
  rl_Item sum = rl_neutral();
#pragma unroll
  for (uint row = 0; row < RL_ROWS; ++row) {
    if (row == own_row) before = sum;
    sum = rl_combine(sum, cells[row * 17 + 16]);
  }
  *total = sum;
  return rl_combine(before, cells[item + own_row]);
}
