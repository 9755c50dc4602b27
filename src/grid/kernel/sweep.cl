// Visits every cell of a box. The host has written rl_update_cell and rl_update_lanes, and defined
// for each axis A, with those that the domain lacks first:
//   BEGIN_A, STEP_A, COUNT_A   the box
//   GROUP_A, GROUPS_A          the work-items of a work-group, and the work-groups
//   EACH_A                     the steps of a work-item
// Along the last axis, VECTORS steps of LANES cells follow the first HEAD cells. The cells before
// and after those take one step each, last of all. Where ranks split an axis, some of its numbers
// are the further arguments RL_PLANES.

#define FIRST_STEP(axis, group, item) \
  (((group) % GROUPS_##axis * GROUP_##axis + (item) % GROUP_##axis) * EACH_##axis)
#define END_STEP(axis, first, steps) \
  (EACH_##axis == 1 ? (first) + ((first) < (steps)) : min((first) + EACH_##axis, (Index)(steps)))
#define SINGLES (COUNT_2 - VECTORS * LANES)

__kernel __attribute__((reqd_work_group_size(GROUP_0 * GROUP_1 * GROUP_2, 1, 1))) void rl_sweep(
    RL_PARAMETERS __global uint* alarm, uint code RL_PLANES) {
  const uint group = get_group_id(0);
  const uint item = get_local_id(0);
  const Index first_0 = FIRST_STEP(0, group / (GROUPS_1 * GROUPS_2), item / (GROUP_1 * GROUP_2));
  const Index first_1 = FIRST_STEP(1, group / GROUPS_2, item / GROUP_2);
  const Index first_2 = FIRST_STEP(2, group, item);
  for (Index i = first_0; i < END_STEP(0, first_0, COUNT_0); ++i) {
    for (Index j = first_1; j < END_STEP(1, first_1, COUNT_1); ++j) {
      const Index a = BEGIN_0 + i * STEP_0;
      const Index b = BEGIN_1 + j * STEP_1;
#if VECTORS > 0
      for (Index k = first_2; k < END_STEP(2, first_2, VECTORS); ++k) {
        rl_update_lanes(RL_ARGUMENTS alarm, code, RL_CELL(a, b, BEGIN_2 + HEAD + k * LANES));
      }
#endif
#if HAS_SINGLES
      for (Index k = max(first_2, (Index)VECTORS); k < END_STEP(2, first_2, VECTORS + SINGLES);
           ++k) {
        const Index c = k - VECTORS < HEAD ? k - VECTORS : k + VECTORS * (LANES - 1);
        rl_update_cell(RL_ARGUMENTS alarm, code, RL_CELL(a, b, BEGIN_2 + c * STEP_2));
      }
#endif
    }
  }
}
