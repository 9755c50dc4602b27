// A work-group's steps on one tile. It reads and writes global memory in stripes (work-item t has
// elements t, t + RL_GROUP, ...), and sums in rows (it has RL_ITEMS neighbours), which keeps the
// order.

#define RL_TILE (RL_GROUP * RL_ITEMS)
#define RL_KERNEL __kernel __attribute__((reqd_work_group_size(RL_GROUP, 1, 1))) void
#define RL_EACH_ITEM _Pragma("unroll") for (int k = 0; k < RL_ITEMS; ++k)

RL_INLINE void rl_load_stripes(RL_PARAMETERS, long first, rl_Item* items) {
  const long own = first + get_local_id(0);
  if (first + RL_TILE <= rl_size) {
    RL_EACH_ITEM items[k] = rl_load(RL_ARGUMENTS, own + k * RL_GROUP);
  } else {
    const int left = rl_size - own;
    RL_EACH_ITEM {
      items[k] = rl_neutral();
      if (k * RL_GROUP < left) items[k] = rl_load(RL_ARGUMENTS, own + k * RL_GROUP);
    }
  }
}

RL_INLINE rl_Item rl_sum_row(const rl_Item* stripes, __local rl_Item* tile) {
  __local rl_Item* stripe = tile + get_local_id(0);
  __local const rl_Item* row = tile + get_local_id(0) * RL_ITEMS;
  RL_EACH_ITEM stripe[k * RL_GROUP] = stripes[k];
  barrier(CLK_LOCAL_MEM_FENCE);
  rl_Item sum = rl_neutral();
  RL_EACH_ITEM sum = rl_combine(sum, row[k]);
  return sum;
}

#if RL_SCANS
// Leaves the exclusive sums of `stripes` in `tile`, and gives the sum of all. A barrier must
// follow.
RL_INLINE rl_Item rl_scan_tile(const rl_Item* stripes, __local rl_Item* tile,
                               __local rl_Item* cells) {
  __local rl_Item* row = tile + get_local_id(0) * RL_ITEMS;
  rl_Item all;
  rl_Item sum = rl_group_scan(rl_sum_row(stripes, tile), cells, &all);
  RL_EACH_ITEM {
    const rl_Item next = row[k];
    row[k] = sum;
    sum = rl_combine(sum, next);
  }
  return all;
}

// A work-item reads only the cells of `tile` that it will write first for the next one.
RL_INLINE void rl_store_tile(RL_PARAMETERS, long first, const rl_Item* stripes,
                             __local const rl_Item* tile, rl_Item carry, rl_Item total,
                             __global Sum* last) {
  const long own = first + get_local_id(0);
  if (first + RL_TILE < rl_size) {
    __local const rl_Item* stripe = tile + get_local_id(0);
    RL_EACH_ITEM {
      const rl_Item before = rl_combine(carry, stripe[k * RL_GROUP]);
      rl_store(RL_ARGUMENTS, own + k * RL_GROUP, stripes[k], before, rl_combine(before, stripes[k]),
               total);
    }
  } else {
    // The last tile takes few registers this way.
    for (long i = own; i < rl_size; i += RL_GROUP) {
      const rl_Item before = rl_combine(carry, tile[i - first]);
      const rl_Item next = rl_load(RL_ARGUMENTS, i);
      const rl_Item after = rl_combine(before, next);
      rl_store(RL_ARGUMENTS, i, next, before, after, total);
      if (i == rl_size - 1) *last = RL_LAST(after, total);
    }
  }
}
#endif
