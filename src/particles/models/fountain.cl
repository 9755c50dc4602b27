// It follows emitters.cl.

typedef struct {
  real height, rate;
} Upright;

// Where one that has fallen through the floor is, had it bounced on the way. One that would land
// again within the step lies on the floor.
static inline Upright bounced(real height, real rate, real gravity, real bounce) {
  const real impact = sqrt(fmax(rate * rate - 2 * gravity * height, (real)0));
  const real since = -2 * height / (impact - rate);
  const real risen = since * (bounce * impact + gravity * since / 2);
  const Upright after = {fmax(risen, (real)0), risen < 0 ? 0 : bounce * impact + gravity * since};
  return after;
}

PER_PARTICLE(fountain) {
  const Flight before = {position[i], velocity[i], colour[i], age[i]};
  const Flight own = aged(&p, emitters, id[i], &generation[i], before, false);
  real4 x = own.x + own.flight * (own.v + own.flight / 2 * p.gravity);
  real4 v = own.v + own.flight * p.gravity;
  if (p.bounce >= 0 && dot3(x, p.up) < 0 && dot3(v, p.up) < 0) {
    const Upright after = bounced(dot3(x, p.up), dot3(v, p.up), dot3(p.gravity, p.up), p.bounce);
    x += (after.height - dot3(x, p.up)) * p.up;
    v += (after.rate - dot3(v, p.up)) * p.up;
  }
  watch(x);
  position[i] = x;
  velocity[i] = v;
  age[i] = own.age;
  colour[i] = own.colour;
}
