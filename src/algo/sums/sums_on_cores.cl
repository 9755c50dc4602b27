// Reduction and scan for a processor's cores: the kernels of sums_in_groups.cl, with one work-item
// to a work-group, which streams through its chunks.
//
// A long running sum of floats would swallow small values, so sums start afresh in every block.

#define RL_KERNEL __kernel __attribute__((reqd_work_group_size(1, 1, 1))) void
#define RL_BLOCK 1024

static inline rl_Item rl_sum_block(RL_PARAMETERS, long begin, long end) {
  rl_Item sum = rl_neutral();
  long i = begin;
#if RL_COMMUTATIVE && !RL_EXACT
  // The compiler may not reorder floats to use vectors, so they are given in that order.
  rl_Item lanes[RL_LANES];
  for (int k = 0; k < RL_LANES; ++k) lanes[k] = rl_neutral();
  for (; i + RL_LANES <= end; i += RL_LANES) {
#pragma unroll
    for (int k = 0; k < RL_LANES; ++k)
      lanes[k] = rl_combine(lanes[k], rl_load(RL_ARGUMENTS, i + k));
  }
  for (int k = 0; k < RL_LANES; ++k) sum = rl_combine(sum, lanes[k]);
#endif
  for (; i < end; ++i) sum = rl_combine(sum, rl_load(RL_ARGUMENTS, i));
  return sum;
}

RL_KERNEL rl_sum_chunks(RL_PARAMETERS, __global void* totals, ulong offset) {
  const long chunk = get_group_id(0);
  const long end = min((chunk + 1) * rl_chunk_size, rl_size);
  rl_Item sum = rl_neutral();
  for (long first = chunk * rl_chunk_size; first < end; first += RL_BLOCK) {
    sum = rl_combine(sum, rl_sum_block(RL_ARGUMENTS, first, min(first + RL_BLOCK, end)));
  }
  ((__global rl_Item*)totals)[offset + chunk] = sum;
}

RL_KERNEL rl_sum_totals(__global void* memory, uint count, __global void* result, ulong offset) {
  __global rl_Item* totals = memory;
  rl_Item sum = rl_neutral();
  for (uint k = 0; k < count; ++k) {
    const rl_Item next = totals[k];
    if (RL_SCANS) totals[k] = sum;
    sum = rl_combine(sum, next);
  }
  ((__global rl_Item*)result)[offset] = sum;
}

#if RL_SCANS
#if RL_ADDS
#define RL_EIGHT_OF(type) type##8
#define RL_VECTOR(type) RL_EIGHT_OF(type)
#define RL_EACH_LANE(step) step(0) step(1) step(2) step(3) step(4) step(5) step(6) step(7)
typedef RL_VECTOR(Sum) rl_Vector;

// A plain sum is scanned eight at a time. The compiler joins the lanes' loads and stores if it can.
static inline long rl_scan_vectors(RL_PARAMETERS, long i, long end, Sum carry, Sum total, Sum* sum,
                                   Sum* after) {
  // Not knowing this, the compiler cannot break the load up to suit the shifts that follow.
  const Sum zero = i < 0;
  rl_Vector sums = 0;
  rl_Vector afters = carry;
  for (; i + 8 <= end; i += 8) {
    rl_Vector items = 0;
#define RL_LOAD_LANE(k) items.s##k = rl_load(RL_ARGUMENTS, i + k);
    RL_EACH_LANE(RL_LOAD_LANE)
    rl_Vector part = items - zero;
    part += (rl_Vector)((Sum)0, part.s012, (Sum)0, part.s456);
    part += (rl_Vector)((Sum)0, (Sum)0, part.s01, (Sum)0, (Sum)0, part.s45);
    part += (rl_Vector)((Sum)0, (Sum)0, (Sum)0, (Sum)0, part.s3333);
    const Sum previous = afters.s7;
    afters = carry + (sums + part);
    sums += part.s77777777;
    const rl_Vector befores =
        RL_EXACT ? afters - items : (rl_Vector)(previous, afters.s012, afters.s3456);
#define RL_STORE_LANE(k) \
  rl_store(RL_ARGUMENTS, i + k, items.s##k, befores.s##k, afters.s##k, total);
    RL_EACH_LANE(RL_STORE_LANE)
  }
  *sum = sums.s0;
  *after = afters.s7;
  return i;
}
#endif

// Gives the block's own sum, and sets `after` to its last inclusive one.
static inline rl_Item rl_scan_block(RL_PARAMETERS, long i, long end, rl_Item carry, rl_Item total,
                                    rl_Item* after) {
  rl_Item sum = rl_neutral();
  *after = carry;
#if RL_ADDS
  i = rl_scan_vectors(RL_ARGUMENTS, i, end, carry, total, &sum, after);
#endif
  for (; i < end; ++i) {
    const rl_Item item = rl_load(RL_ARGUMENTS, i);
    const rl_Item before = *after;
    sum = rl_combine(sum, item);
    *after = RL_EXACT ? rl_combine(before, item) : rl_combine(carry, sum);
    rl_store(RL_ARGUMENTS, i, item, before, *after, total);
  }
  return sum;
}

// A work-item takes several chunks and carries its sum through them. So only the first `chunks`
// need to have been summed: all, or those before the last work-item's.
RL_KERNEL rl_scan_chunks(RL_PARAMETERS, __global const void* memory, uint chunks,
                         __global void* last, ulong offset) {
  __global const rl_Item* starts = memory;
  const long all = (rl_size + rl_chunk_size - 1) / rl_chunk_size;
  const long each = (all + get_num_groups(0) - 1) / get_num_groups(0);
  const long first_chunk = get_group_id(0) * each;
  const long end = min((first_chunk + each) * rl_chunk_size, rl_size);
  rl_Item carry = rl_neutral();
  rl_Item total = rl_neutral();
  if (chunks > 0) {
    carry = starts[first_chunk];
    total = starts[chunks];
  }
  rl_Item after = carry;
  for (long chunk = first_chunk * rl_chunk_size; chunk < end; chunk += rl_chunk_size) {
    const long chunk_end = min(chunk + rl_chunk_size, end);
    rl_Item sum = rl_neutral();
    for (long first = chunk; first < chunk_end; first += RL_BLOCK) {
      const rl_Item part = rl_scan_block(RL_ARGUMENTS, first, min(first + RL_BLOCK, chunk_end),
                                         RL_EXACT ? after : rl_combine(carry, sum), total, &after);
      sum = rl_combine(sum, part);
    }
    carry = rl_combine(carry, sum);
  }
  if (end == rl_size) ((__global Sum*)last)[offset] = RL_LAST(after, total);
}
#endif
