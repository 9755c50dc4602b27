"""A leapfrog step of all pairs in double precision, by Ringlet and by REBOUND."""

import argparse
import time
from collections.abc import Callable

import numpy as np
import rebound
from ringlet import particles

STEPS = 5


def seconds_of(step: Callable[[], object]) -> float:
    times = []
    for _ in range(STEPS):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?")
    stars = particles.nbody(count=16384, dtype=np.float64, device=parser.parse_args().device)
    peer = rebound.Simulation()
    peer.integrator = "leapfrog"
    peer.dt, peer.softening = stars.settings["dt"], stars.settings["softening"]
    columns = np.column_stack([stars.particles.gather(n) for n in ("mass", "position", "velocity")])
    for m, x, y, z, vx, vy, vz in columns:
        peer.add(m=m, x=x, y=y, z=z, vx=vx, vy=vy, vz=vz)

    own, other = seconds_of(lambda: stars.run(1)), seconds_of(lambda: peer.steps(1))
    reached = np.array([body.xyz for body in peer.particles])
    np.testing.assert_allclose(stars.particles.gather("position"), reached, rtol=0, atol=1e-12)
    print(
        f"A step of {len(columns)} bodies: {1e3 * own:.4g} ms, and {1e3 * other:.4g} ms by REBOUND "
        f"{rebound.__version__} on one thread, {other / own:.3g} times as long"
    )


if __name__ == "__main__":
    main()
