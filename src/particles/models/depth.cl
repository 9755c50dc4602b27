// `matrices` has the four rows of the unprojection, of the colours' projection, and of each pose.

static inline real4 times(__global const real4* rows, real4 x) {
  return (real4)(dot3(rows[0], x) + rows[0].w, dot3(rows[1], x) + rows[1].w,
                 dot3(rows[2], x) + rows[2].w, dot3(rows[3], x) + rows[3].w);
}

// A pixel without a point gets a position that is not a number.
PER_PARTICLE(depth) {
  const real value = depths[i];
  const real u = (uint)i % (uint)p.width;
  const real v = (uint)i / (uint)p.width;
  const real4 seen = times(matrices, (real4)(u, v, p.is_pinhole ? 1 : value, 0));
  const real4 x = p.is_pinhole ? value * seen : seen / seen.w;
  const bool is_kept = value != 0 && value != USHRT_MAX && isfinite(dot3(x * 0, x)) &&
                       fabs(x.z) >= p.nearest && fabs(x.z) <= p.farthest;
  position[i] = is_kept ? (real4)(times(matrices + 8 + 4 * p.pose, x).xyz, 0) : NAN;
#if HAS_COLOURS
  long pixel = i;
  if (p.is_projected) {
    const real4 image = times(matrices + 4, x);
    const real column = floor(image.x / image.z + (real)0.5);
    const real row = floor(image.y / image.z + (real)0.5);
    const bool is_seen =
        image.z > 0 && column >= 0 && column < p.colour_width && row >= 0 && row < p.colour_height;
    pixel = is_seen ? (long)row * p.colour_width + (long)column : -1;
  }
  colour[i] = (uchar4)(pixel < 0 ? (uchar3)128 : vload3(pixel, colours), 255);
#endif
}
