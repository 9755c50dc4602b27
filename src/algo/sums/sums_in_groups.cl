// Reduction and scan for devices whose work-items run side by side. A work-group takes a chunk, a
// tile at a time. It reads and writes global memory in stripes (work-item t has elements t,
// t + RL_GROUP, ...), and sums in rows (it has RL_ITEMS neighbours), which keeps the order.
//
// A reduction reads each element once: rl_sum_chunks, rl_sum_totals. A scan goes on to
// rl_scan_chunks, which reads it again. Work-groups never wait for each other.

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

RL_KERNEL rl_sum_chunks(RL_PARAMETERS, __global void* totals, ulong offset) {
  __local rl_Item cells[RL_CELLS];
  // Backwards, so that a scan finds its first chunks in the cache.
  const long chunk = get_num_groups(0) - 1 - get_group_id(0);
  const long end = min((chunk + 1) * rl_chunk_size, rl_size);
  rl_Item sum = rl_neutral();
  rl_Item items[RL_ITEMS];
#if RL_COMMUTATIVE
  for (long first = chunk * rl_chunk_size; first < end; first += RL_TILE) {
    rl_load_stripes(RL_ARGUMENTS, first, items);
    rl_Item part = rl_neutral();
    RL_EACH_ITEM part = rl_combine(part, items[k]);
    sum = rl_combine(sum, part);
  }
  rl_group_scan(sum, cells, &sum);
#else
  __local rl_Item tile[RL_TILE];
  for (long first = chunk * rl_chunk_size; first < end; first += RL_TILE) {
    rl_load_stripes(RL_ARGUMENTS, first, items);
    rl_Item part;
    rl_group_scan(rl_sum_row(items, tile), cells, &part);
    sum = rl_combine(sum, part);
  }
#endif
  if (get_local_id(0) == 0) ((__global rl_Item*)totals)[offset + chunk] = sum;
}

// One work-group. A reduction leaves the sum in `result`. A scan replaces each total by the sum of
// those before it, and appends the sum of all.
RL_KERNEL rl_sum_totals(__global void* memory, uint count, __global void* result, ulong offset) {
  __local rl_Item cells[RL_CELLS];
  __global rl_Item* totals = memory;
  const uint each = (count + RL_GROUP - 1) / RL_GROUP;
  const uint begin = get_local_id(0) * each;
  const uint end = min(begin + each, count);
  rl_Item sum = rl_neutral();
  for (uint k = begin; k < end; ++k) sum = rl_combine(sum, totals[k]);
  rl_Item total;
  sum = rl_group_scan(sum, cells, &total);
#if RL_SCANS
  for (uint k = begin; k < end; ++k) {
    const rl_Item next = totals[k];
    totals[k] = sum;
    sum = rl_combine(sum, next);
  }
#endif
  if (get_local_id(0) == 0) ((__global rl_Item*)result)[offset] = total;
}

#if RL_SCANS
// `starts` is what rl_sum_totals has left for `chunks` chunks. With none, there is a single tile.
RL_KERNEL rl_scan_chunks(RL_PARAMETERS, __global const void* memory, uint chunks,
                         __global void* last, ulong offset) {
  __local rl_Item cells[RL_CELLS];
  __local rl_Item tile[RL_TILE];
  __global const rl_Item* starts = memory;
  const uint item = get_local_id(0);
  __local const rl_Item* stripe = tile + item;
  __local rl_Item* row = tile + item * RL_ITEMS;
  const long chunk = get_group_id(0);
  const long end = min((chunk + 1) * rl_chunk_size, rl_size);
  rl_Item carry = rl_neutral();
  rl_Item total = rl_neutral();
  if (chunks > 0) {
    carry = starts[chunk];
    total = starts[chunks];
  }
  if (rl_size == 0 && item == 0) ((__global Sum*)last)[offset] = RL_SUM(total);

  for (long first = chunk * rl_chunk_size; first < end; first += RL_TILE) {
    rl_Item items[RL_ITEMS];
    rl_load_stripes(RL_ARGUMENTS, first, items);
    rl_Item part;
    rl_Item sum = rl_group_scan(rl_sum_row(items, tile), cells, &part);
    RL_EACH_ITEM {
      const rl_Item next = row[k];
      row[k] = sum;
      sum = rl_combine(sum, next);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // Each work-item reads only the cells that it will write first for the next tile.
    if (chunks == 0) total = part;
    const long own = first + item;
    if (first + RL_TILE < rl_size) {
      RL_EACH_ITEM {
        const rl_Item before = rl_combine(carry, stripe[k * RL_GROUP]);
        rl_store(RL_ARGUMENTS, own + k * RL_GROUP, items[k], before, rl_combine(before, items[k]),
                 total);
      }
    } else {
      // The last tile takes few registers this way.
      for (long i = own; i < rl_size; i += RL_GROUP) {
        const rl_Item before = rl_combine(carry, tile[i - first]);
        const rl_Item next = rl_load(RL_ARGUMENTS, i);
        const rl_Item after = rl_combine(before, next);
        rl_store(RL_ARGUMENTS, i, next, before, after, total);
        if (i == rl_size - 1) ((__global Sum*)last)[offset] = RL_LAST(after, total);
      }
    }
    carry = rl_combine(carry, part);
  }
}
#endif
