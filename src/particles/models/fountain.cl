// It follows emitters.cl.

PER_PARTICLE(fountain) {
  const Flight before = {position[i], velocity[i], colour[i], age[i]};
  const Flight own = aged(&p, emitters, id[i], &generation[i], before, false);
  real4 x = own.x + own.flight * (own.v + own.flight / 2 * p.gravity);
  real4 v = own.v + own.flight * p.gravity;
  if (p.bounce >= 0 && dot3(x, p.up) < 0 && dot3(v, p.up) < 0) {
    x -= (1 + p.bounce) * x * p.up;
    v -= (1 + p.bounce) * v * p.up;
  }
  watch(x);
  position[i] = x;
  velocity[i] = v;
  age[i] = own.age;
  colour[i] = own.colour;
}
