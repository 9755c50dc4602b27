// Applies a plan (see plan_data.hpp) to a batch in two steps, without floating-point atomics, so
// that results repeat bit for bit.
//
// sum_tiles: a work-group loads one tile of GROUP_FRAMES frames into local memory, and each
// work-item sums one run for a quad of four frames. sum_bins then adds up each bin's runs.
//
// Markers become NaN or infinity on loading and spoil the sum of any run that holds them. Only
// those runs are summed again with checks, and only they store normalization sums of their own.
//
// Defined by the host:
//   PIXEL, REAL, SUPPLIED      types of frames, arithmetic and supplied variances
//   GROUP_SIZE, GROUP_FRAMES   of sum_tiles and sum_deviations
//   BIN_QUADS, BIN_PARTS       the work-group of sum_bins
//   RANGES, OVERLOADS          how many marker ranges there are, and whether there are overloads
//   DARK, VARIANCE             whether there is a dark, and one of the VARIANCE_ rules

#if USES_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#pragma OPENCL FP_CONTRACT OFF

#define VARIANCE_NONE 0
#define VARIANCE_FROM_SIGNAL 1
#define VARIANCE_BEFORE_DARK 2
#define VARIANCE_SUPPLIED 3

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define REAL4 JOIN(REAL, 4)

#define TILE_PIXELS (TILE_COLUMNS * TILE_ROWS)
#define GROUP_QUADS (GROUP_FRAMES / 4)
// The padding spreads the quads of one pixel over the banks of local memory.
#define QUAD_PITCH (TILE_PIXELS + 2)
#define PLANE_SIZE (GROUP_QUADS * QUAD_PITCH)
#define PLANES (VARIANCE >= VARIANCE_BEFORE_DARK ? 2 : 1)
#define RUN_SUMS (VARIANCE == VARIANCE_NONE ? 1 : 2)

// Rows of the result, as in Sum.
#define SIGNAL 0
#define SUM_VARIANCE 1
#define NORMALIZATION 2
#define SUM_COUNT 5

typedef struct {
  PIXEL first_overload;
  PIXEL low[3];
  PIXEL high[3];
} Markers;

typedef struct {
  uint first_pixel;  // of the tile, in a frame
  uint first_row;
  uint index_in_strip;
  uint first_frame;
  uint first_run;
  uint end_run;
} Place;

// The work-groups of one tile are neighbours, so that all but the first find its weights in cache.
Place find_place(uint columns, uint frames, __global const uint* tile_runs) {
  const uint frame_groups = (frames + GROUP_FRAMES - 1) / GROUP_FRAMES;
  const uint tiles_across = (columns + TILE_COLUMNS - 1) / TILE_COLUMNS;
  const uint tile = (uint)get_group_id(0) / frame_groups;
  Place place;
  place.first_row = tile / tiles_across * TILE_ROWS;
  place.index_in_strip = tile % tiles_across;
  place.first_pixel = place.first_row * columns + place.index_in_strip * TILE_COLUMNS;
  place.first_frame = (uint)get_group_id(0) % frame_groups * GROUP_FRAMES;
  place.first_run = tile_runs[tile];
  place.end_run = tile_runs[tile + 1];
  return place;
}

uint frame_pixel(const Place* place, uint columns, uint pixel) {
  return place->first_pixel + pixel / TILE_COLUMNS * columns + pixel % TILE_COLUMNS;
}

bool is_used(const Place* place, uint rows, uint columns, __global const uint* used, uint pixel) {
  const uint row = place->first_row + pixel / TILE_COLUMNS;
  const uint tiles_across = (columns + TILE_COLUMNS - 1) / TILE_COLUMNS;
  return row < rows &&
         (used[row * tiles_across + place->index_in_strip] >> pixel % TILE_COLUMNS & 1) != 0;
}

REAL convert_pixel(PIXEL raw, const Markers* markers) {
  REAL value = (REAL)raw;
  if (OVERLOADS && raw >= markers->first_overload) value = INFINITY;
#pragma unroll
  for (int i = 0; i < RANGES; ++i) {
    if (raw >= markers->low[i] && raw <= markers->high[i]) value = NAN;
  }
  return value;
}

// One pixel of the group's frames. Frames past the end repeat the last; nothing reads their sums.
void load_pixel(__global const PIXEL* pixel, ulong frame_size, uint frames_left,
                const Markers* markers, REAL* values) {
  PIXEL raw[GROUP_FRAMES];
  if (frames_left >= GROUP_FRAMES) {
#pragma unroll
    for (uint i = 0; i < GROUP_FRAMES; ++i) raw[i] = pixel[i * frame_size];
  } else {
#pragma unroll
    for (uint i = 0; i < GROUP_FRAMES; ++i) raw[i] = pixel[min(i, frames_left - 1) * frame_size];
  }
#pragma unroll
  for (uint i = 0; i < GROUP_FRAMES; ++i) values[i] = convert_pixel(raw[i], markers);
}

REAL4 quad_of(const REAL* values, uint quad) {
  return (REAL4)(values[4 * quad], values[4 * quad + 1], values[4 * quad + 2],
                 values[4 * quad + 3]);
}

REAL4 variance_of(__local const REAL4* pixel, REAL4 signal, REAL floor) {
  if (VARIANCE == VARIANCE_NONE) return 0;
  return VARIANCE == VARIANCE_FROM_SIGNAL ? fmax(signal, floor) : pixel[(PLANES - 1) * PLANE_SIZE];
}

void add_pixel(__local const REAL4* pixel, REAL weight, REAL floor, REAL4* signal,
               REAL4* variance) {
  const REAL4 value = *pixel;
  *signal = fma((REAL4)(weight), value, *signal);
  if (VARIANCE != VARIANCE_NONE) {
    *variance = fma((REAL4)(weight * weight), variance_of(pixel, value, floor), *variance);
  }
}

// `runs` holds each run's first quad of weights and its slot, which is its place among the runs
// sorted by bin. Per slot and quad of frames, `run_sums` gets signal and variance and `spoiled` a
// bit for each frame with a marker. If there is one, `kept` gets the three normalization sums.
__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void sum_tiles(
    __global const PIXEL* restrict pixels, ulong first_frame, uint frames, uint rows, uint columns,
    Markers markers, __global const uint* restrict used, __global const uint* restrict tile_runs,
    __global const uint2* restrict runs, __global const ushort4* restrict run_pixels,
    __global const float4* restrict run_weights, __global const REAL* restrict normalization,
    __global const REAL* restrict dark, __global const SUPPLIED* restrict supplied, float floor,
    __global REAL4* restrict run_sums, __global uchar* restrict spoiled,
    __global REAL4* restrict kept, __global uint* restrict overloads) {
  __local REAL4 tile[PLANES * PLANE_SIZE];
  __local uint tile_overloads[GROUP_FRAMES];
  const Place place = find_place(columns, frames, tile_runs);
  const uint item = get_local_id(0);
  const ulong frame_size = (ulong)rows * columns;
  const uint frames_left = frames - place.first_frame;

  if (item < GROUP_FRAMES) tile_overloads[item] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll
  for (uint step = 0; step < TILE_PIXELS / GROUP_SIZE; ++step) {
    const uint pixel = step * GROUP_SIZE + item;
    if (!is_used(&place, rows, columns, used, pixel)) continue;
    const uint at = frame_pixel(&place, columns, pixel);
    REAL values[GROUP_FRAMES];
    load_pixel(pixels + (first_frame + place.first_frame) * frame_size + at, frame_size,
               frames_left, &markers, values);
    const REAL level = DARK ? dark[at] : 0;
    REAL highest = 0;
#pragma unroll
    for (uint quad = 0; quad < GROUP_QUADS; ++quad) {
      const REAL4 raw = quad_of(values, quad);
      const REAL4 value = DARK ? raw - level : raw;
      tile[quad * QUAD_PITCH + pixel] = value;
      highest = fmax(fmax(fmax(highest, value.x), value.y), fmax(value.z, value.w));
#if VARIANCE == VARIANCE_BEFORE_DARK
      tile[PLANE_SIZE + quad * QUAD_PITCH + pixel] = fmax(raw, (REAL)floor);
#elif VARIANCE == VARIANCE_SUPPLIED
      REAL given[4];
      for (uint i = 0; i < 4; ++i) {
        given[i] =
            supplied[(place.first_frame + min(4 * quad + i, frames_left - 1)) * frame_size + at];
      }
      tile[PLANE_SIZE + quad * QUAD_PITCH + pixel] = quad_of(given, 0);
#endif
    }
    if (OVERLOADS && highest == INFINITY) {
#pragma unroll
      for (uint i = 0; i < GROUP_FRAMES; ++i) {
        if (values[i] == INFINITY) atomic_inc(&tile_overloads[i]);
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  if (OVERLOADS && item < min(frames_left, (uint)GROUP_FRAMES) && tile_overloads[item] != 0) {
    atomic_add(&overloads[place.first_frame + item], tile_overloads[item]);
  }

  const uint quads = (frames + 3) / 4;
  const uint quad = place.first_frame / 4 + item % GROUP_QUADS;
  if (quad >= quads) return;
  __local const REAL4* plane = tile + item % GROUP_QUADS * QUAD_PITCH;
  for (uint run = place.first_run + item / GROUP_QUADS; run < place.end_run;
       run += GROUP_SIZE / GROUP_QUADS) {
    const uint2 start = runs[run];
    const uint end = runs[run + 1].x;
    REAL4 signal = 0;
    REAL4 variance = 0;
    for (uint i = start.x; i < end; ++i) {
      const ushort4 pixel = run_pixels[i];
      const float4 weight = run_weights[i];
      add_pixel(plane + pixel.x, weight.x, floor, &signal, &variance);
      add_pixel(plane + pixel.y, weight.y, floor, &signal, &variance);
      add_pixel(plane + pixel.z, weight.z, floor, &signal, &variance);
      add_pixel(plane + pixel.w, weight.w, floor, &signal, &variance);
    }

    const ulong place_of_sums = (ulong)start.y * quads + quad;
    const int4 bits = ~convert_int4(isfinite(signal + variance)) & (int4)(1, 2, 4, 8);
    const int spoiled_frames = bits.x | bits.y | bits.z | bits.w;
    if (spoiled_frames != 0) {
      // The same operations in the same order, so frames without a marker keep their bits.
      signal = variance = 0;
      REAL4 plain = 0;
      REAL4 squared = 0;
      REAL4 count = 0;
      for (ulong i = 4 * (ulong)start.x; i < 4 * (ulong)end; ++i) {
        const uint pixel = ((__global const ushort*)run_pixels)[i];
        REAL4 value = plane[pixel];
        REAL4 spread = variance_of(plane + pixel, value, floor);
        const REAL4 weight = select((REAL4)(0), (REAL4)(((__global const float*)run_weights)[i]),
                                    isfinite(value) & isfinite(spread));
        value = select((REAL4)(0), value, isfinite(value));
        spread = select((REAL4)(0), spread, isfinite(spread));
        const REAL4 term = weight * normalization[frame_pixel(&place, columns, pixel)];
        signal = fma(weight, value, signal);
        variance = fma(weight * weight, spread, variance);
        plain += term;
        squared = fma(term, term, squared);
        count += weight;
      }
      kept[3 * place_of_sums] = plain;
      kept[3 * place_of_sums + 1] = squared;
      kept[3 * place_of_sums + 2] = count;
    }
    spoiled[place_of_sums] = spoiled_frames;
    run_sums[RUN_SUMS * place_of_sums] = signal;
    if (RUN_SUMS == 2) run_sums[2 * place_of_sums + 1] = variance;
  }
}

// The second pass for azimuthal errors: each run's sum of c^2 (s - mean n)^2, with the means of
// the first pass's `result`.
__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void sum_deviations(
    __global const PIXEL* restrict pixels, ulong first_frame, uint frames, uint rows, uint columns,
    Markers markers, __global const uint* restrict used, __global const uint* restrict tile_runs,
    __global const uint2* restrict runs, __global const ushort* restrict run_pixels,
    __global const float* restrict run_weights, __global const REAL* restrict normalization,
    __global const REAL* restrict dark, __global const uint* restrict slot_bins, uint bins,
    __global const REAL* restrict result, __global REAL4* restrict run_sums) {
  __local REAL4 tile[PLANE_SIZE];
  __local REAL factors[TILE_PIXELS];
  const Place place = find_place(columns, frames, tile_runs);
  const uint item = get_local_id(0);
  const ulong frame_size = (ulong)rows * columns;

  for (uint pixel = item; pixel < TILE_PIXELS; pixel += GROUP_SIZE) {
    if (!is_used(&place, rows, columns, used, pixel)) continue;
    const uint at = frame_pixel(&place, columns, pixel);
    REAL values[GROUP_FRAMES];
    load_pixel(pixels + (first_frame + place.first_frame) * frame_size + at, frame_size,
               frames - place.first_frame, &markers, values);
#pragma unroll
    for (uint quad = 0; quad < GROUP_QUADS; ++quad) {
      tile[quad * QUAD_PITCH + pixel] = quad_of(values, quad) - (DARK ? dark[at] : 0);
    }
    factors[pixel] = normalization[at];
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint quads = (frames + 3) / 4;
  const uint quad = place.first_frame / 4 + item % GROUP_QUADS;
  if (quad >= quads) return;
  __local const REAL4* plane = tile + item % GROUP_QUADS * QUAD_PITCH;
  for (uint run = place.first_run + item / GROUP_QUADS; run < place.end_run;
       run += GROUP_SIZE / GROUP_QUADS) {
    const uint2 start = runs[run];
    REAL means[4];
    for (uint i = 0; i < 4; ++i) {
      __global const REAL* sums =
          result + (ulong)min(4 * quad + i, frames - 1) * SUM_COUNT * bins + slot_bins[start.y];
      const REAL below = sums[NORMALIZATION * bins];
      means[i] = below == 0 ? 0 : sums[SIGNAL * bins] / below;
    }
    const REAL4 mean = quad_of(means, 0);
    REAL4 sum = 0;
    for (ulong i = 4 * (ulong)start.x; i < 4 * (ulong)runs[run + 1].x; ++i) {
      const uint pixel = run_pixels[i];
      const REAL4 value = plane[pixel];
      const REAL4 distance = (REAL)run_weights[i] * fma(-mean, (REAL4)(factors[pixel]), value);
      const REAL4 term = select((REAL4)(0), distance, isfinite(value));
      sum = fma(term, term, sum);
    }
    run_sums[(ulong)start.y * quads + quad] = sum;
  }
}

// Kahan's summation, which needs no double precision from the device.
typedef struct {
  REAL4 sum;
  REAL4 excess;
} Total;

void add(Total* total, REAL4 value) {
  const REAL4 corrected = value - total->excess;
  const REAL4 sum = total->sum + corrected;
  total->excess = (sum - total->sum) - corrected;
  total->sum = sum;
}

// Adds up the runs of one bin for BIN_QUADS quads of frames, each in BIN_PARTS interleaved parts,
// into result[frame][sum][bin]. `slot_sums` has the normalization sums of runs without markers.
// With `deviations`, the runs hold only those, and they replace the variance.
__kernel __attribute__((reqd_work_group_size(BIN_QUADS * BIN_PARTS, 1, 1))) void sum_bins(
    uint frames, uint bins, __global const uint* restrict bin_slots,
    __global const REAL4* restrict slot_sums, __global const REAL4* restrict run_sums,
    __global const uchar* restrict spoiled, __global const REAL4* restrict kept, int deviations,
    __global REAL* restrict result) {
  __local REAL4 parts[SUM_COUNT][BIN_PARTS][BIN_QUADS];
  const uint quads = (frames + 3) / 4;
  const uint quad_groups = (quads + BIN_QUADS - 1) / BIN_QUADS;
  const uint bin = (uint)get_group_id(0) / quad_groups;
  const uint lane = get_local_id(0) % BIN_QUADS;
  const uint part = get_local_id(0) / BIN_QUADS;
  const uint quad = (uint)get_group_id(0) % quad_groups * BIN_QUADS + lane;

  Total totals[SUM_COUNT];
#pragma unroll
  for (uint k = 0; k < SUM_COUNT; ++k) totals[k].sum = totals[k].excess = 0;
  const uint end = quad < quads ? bin_slots[bin + 1] : 0;
  for (uint slot = bin_slots[bin] + part; slot < end; slot += BIN_PARTS) {
    const ulong place = (ulong)slot * quads + quad;
    if (deviations) {
      add(&totals[SUM_VARIANCE], run_sums[place]);
      continue;
    }
    add(&totals[SIGNAL], run_sums[RUN_SUMS * place]);
    if (RUN_SUMS == 2) add(&totals[SUM_VARIANCE], run_sums[2 * place + 1]);
    const REAL4 whole = slot_sums[slot];
    REAL4 left[3] = {whole.xxxx, whole.yyyy, whole.zzzz};
    const int spoiled_frames = spoiled[place];
    if (spoiled_frames != 0) {
      const REAL4 bits = JOIN(convert_, REAL4)(spoiled_frames & (int4)(1, 2, 4, 8));
#pragma unroll
      for (uint k = 0; k < 3; ++k) left[k] = select(left[k], kept[3 * place + k], bits != 0);
    }
#pragma unroll
    for (uint k = 0; k < 3; ++k) add(&totals[NORMALIZATION + k], left[k]);
  }
#pragma unroll
  for (uint k = 0; k < SUM_COUNT; ++k) parts[k][part][lane] = totals[k].sum - totals[k].excess;
  barrier(CLK_LOCAL_MEM_FENCE);

  // Work-item `part` now finishes the sum of that number.
  if (part >= SUM_COUNT || (deviations && part != SUM_VARIANCE)) return;
  Total total = {(REAL4)(0), (REAL4)(0)};
  for (uint i = 0; i < BIN_PARTS; ++i) add(&total, parts[part][i][lane]);
  const REAL values[4] = {total.sum.x, total.sum.y, total.sum.z, total.sum.w};
#pragma unroll
  for (uint i = 0; i < 4; ++i) {
    const uint frame = 4 * quad + i;
    if (frame < frames) result[((ulong)frame * SUM_COUNT + part) * bins + bin] = values[i];
  }
}
