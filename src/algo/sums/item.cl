// What the scans and reductions work on: a Sum, and in a segmented scan whether a segment starts
// in the stretch that it covers. Such pairs are associative too, so the kernels need not know.
//
// From the caller: rl_operator, rl_identity and rl_input; for a scan rl_output, and rl_starts.

#if RL_SEGMENTED

typedef struct {
  Sum sum;
#if RL_OWN_PADDING && RL_SUM_BYTES != 4
  char padding[RL_SUM_BYTES < 4 ? 4 - RL_SUM_BYTES : RL_SUM_BYTES - 4];
#endif
  uint restarted;
} rl_Item;

static inline rl_Item rl_item(Sum sum, uint restarted) {
  rl_Item item;
  item.sum = sum;
  item.restarted = restarted;
  return item;
}

static inline rl_Item rl_neutral(void) {
  return rl_item(rl_identity(), 0);
}

static inline rl_Item rl_combine(rl_Item a, rl_Item b) {
  const Sum joined = rl_operator(a.sum, b.sum);
  return rl_item(b.restarted ? b.sum : joined, a.restarted | b.restarted);
}

static inline rl_Item rl_load(RL_PARAMETERS, long i) {
  return rl_item(rl_input(RL_ARGUMENTS, i), i > 0 && rl_starts(RL_ARGUMENTS, i));
}

#define RL_SUM(item) ((item).sum)
#define RL_EXCLUSIVE(before, item) ((item).restarted ? rl_identity() : (before).sum)

#else

typedef Sum rl_Item;
#define rl_neutral rl_identity
#define rl_combine rl_operator
#define rl_load rl_input
#define RL_SUM(item) (item)
#define RL_EXCLUSIVE(before, item) (before)

#endif

#if RL_SCANS
// The two may round differently. What stays on the device is the one that the output has seen.
#define RL_LAST(after, total) (RL_NEEDS_TOTAL ? RL_SUM(total) : RL_SUM(after))

static inline void rl_store(RL_PARAMETERS, long i, rl_Item item, rl_Item before, rl_Item after,
                            rl_Item total) {
  rl_output(RL_ARGUMENTS, i, RL_SUM(item), RL_EXCLUSIVE(before, item), RL_SUM(after),
            RL_SUM(total));
}
#endif
