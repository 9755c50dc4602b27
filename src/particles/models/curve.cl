// CURVE is an expression in x and t. A signal's samples are pairs of a time and a value.

PER_PARTICLE(curve) {
  const real share = id[i] / (real)max(p.count - 1, 1L);
  const real x = (1 - share) * p.from + share * p.to;
  const real t = p.now;
  position[i] = CURVE;
}

PER_PARTICLE(signal) {
  const long place = p.first + id[i];
  __global const wide* own = samples + 2 * (place % p.count);
  const wide since = own[0] - samples[2 * p.first] + place / p.count * (wide)p.period;
  position[i] = (real4)((real)since, (real)own[1], 0, 0);
}
