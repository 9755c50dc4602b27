// Reduction and scan for devices whose work-items run side by side. A work-group takes a chunk, a
// tile at a time.
//
// A reduction reads each element once: rl_sum_chunks, rl_sum_totals. A scan goes on to
// rl_scan_chunks, which reads it again. Work-groups never wait for each other.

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
    const rl_Item part = rl_scan_tile(items, tile, cells);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (chunks == 0) total = part;
    rl_store_tile(RL_ARGUMENTS, first, items, tile, carry, total, (__global Sum*)last + offset);
    carry = rl_combine(carry, part);
  }
}
#endif
