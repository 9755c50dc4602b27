// The neighbour search. Slots lie with x fastest, so three cells in a row are one run of particles.

static inline int rl_slot_along(real x, real low, real inverse_width, real cells, int slots) {
  // fmax drops a NaN. The shift by 1 keeps the row of a walled axis off the table's seam.
  const int cell = (int)fmin(fmax((x - low) * inverse_width, (real)0), cells - 1) + 1;
  return cell < slots ? cell : cell % slots;
}

static inline int4 rl_slot(const rl_Parameters* p, real4 x) {
  const real4 low = p->rl_low;
  const real4 inverse = p->rl_inverse_width;
  return (int4)(rl_slot_along(x.x, low.x, inverse.x, p->rl_cells.x, (int)p->rl_table_x),
                rl_slot_along(x.y, low.y, inverse.y, p->rl_cells.y, (int)p->rl_table_y),
                rl_slot_along(x.z, low.z, inverse.z, p->rl_cells.z, (int)p->rl_table_z), 0);
}

static inline real rl_shortest(real offset, real period) {
  return 2 * fabs(offset) > period ? offset - copysign(period, offset) : offset;
}

static inline real4 rl_offset(const rl_Parameters* p, real4 to, real4 from) {
  real4 offset = to - from;
  if (RL_PERIODIC_X) offset.x = rl_shortest(offset.x, p->rl_period.x);
  if (RL_PERIODIC_Y) offset.y = rl_shortest(offset.y, p->rl_period.y);
  if (RL_PERIODIC_Z) offset.z = rl_shortest(offset.z, p->rl_period.z);
  return offset;
}

typedef struct {
  real4 offset;
  real4 rl_centre;
  real distance_squared;
  uint index;
  int rl_x, rl_y, rl_z;  // The first slot to visit along each axis.
  int rl_row, rl_plane;  // The next row, counted from there.
  int rl_past_seam;      // The slots of this row that lie at the table's other end.
  uint rl_row_start;
  uint rl_next, rl_end;  // The particles that are left of the present run.
  uint rl_near;          // Bit k stands for the particle k + 1 places before rl_next.
} rl_Search;

// A table of up to three slots is visited whole, and so none of them twice.
static inline int rl_first_slot(int slot, int slots) {
  return slots <= 3 ? 0 : slot == 0 ? slots - 1 : slot - 1;
}

static inline rl_Search rl_search(const rl_Parameters* p, real4 centre) {
  const int4 slot = rl_slot(p, centre);
  rl_Search search = {.rl_centre = centre};
  search.rl_x = rl_first_slot(slot.x, (int)p->rl_table_x);
  search.rl_y = rl_first_slot(slot.y, (int)p->rl_table_y);
  search.rl_z = rl_first_slot(slot.z, (int)p->rl_table_z);
  return search;
}

static inline bool rl_next_run(rl_Search* search, const rl_Parameters* p,
                               __global const uint* starts) {
  const int4 table = (int4)((int)p->rl_table_x, (int)p->rl_table_y, (int)p->rl_table_z, 0);
  int first = 0;
  int end = search->rl_past_seam;
  search->rl_past_seam = 0;
  if (end == 0) {
    if (search->rl_plane == min(table.z, 3)) return false;
    const int y = search->rl_y + search->rl_row;
    const int z = search->rl_z + search->rl_plane;
    search->rl_row_start =
        ((z < table.z ? z : z - table.z) * table.y + (y < table.y ? y : y - table.y)) * table.x;
    if (++search->rl_row == min(table.y, 3)) {
      search->rl_row = 0;
      ++search->rl_plane;
    }
    first = search->rl_x;
    end = min(first + 3, table.x);
    search->rl_past_seam = first + min(table.x, 3) - end;
  }
  search->rl_next = starts[search->rl_row_start + first];
  search->rl_end = starts[search->rl_row_start + end];
  return true;
}

// Five in six candidates are too far away. They are sifted 32 at a time, without a branch.
static inline bool rl_sift(rl_Search* search, const rl_Parameters* p, __global const uint* starts,
                           __global const real4* position, uint self) {
  if (search->rl_next == search->rl_end && !rl_next_run(search, p, starts)) return false;
  const uint first = search->rl_next;
  const uint count = min(search->rl_end - first, 32u);
  __global const real4* candidates = position + first;
  uint near = 0;
#pragma unroll 4
  for (uint k = 0; k < count; ++k) {
    const real4 offset = rl_offset(p, search->rl_centre, candidates[k]);
    near = 2 * near + (dot3(offset, offset) < p->rl_radius_squared);
  }
  search->rl_next = first + count;
  search->rl_near = self - first < count ? near & ~(1u << (first + count - 1 - self)) : near;
  return true;
}

static inline bool rl_take(rl_Search* search, const rl_Parameters* p,
                           __global const real4* position) {
  if (search->rl_near == 0) return false;
  search->index = search->rl_next - 32 + clz(search->rl_near);
  search->offset = rl_offset(p, search->rl_centre, position[search->index]);
  search->distance_squared = dot3(search->offset, search->offset);
  return true;
}

// A `break` leaves bits in rl_near, and those end the outer loop too.
#define for_neighbours(other)                                                    \
  for (rl_Search other = rl_search(&p, position[i]);                             \
       other.rl_near == 0 && rl_sift(&other, &p, rl_starts, position, (uint)i);) \
    for (; rl_take(&other, &p, position); other.rl_near ^= 0x80000000u >> clz(other.rl_near))
