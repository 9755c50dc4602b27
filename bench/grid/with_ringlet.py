"""Ringlet's solvers, and a copy as their ceiling."""

from collections.abc import Callable
from typing import Any

import numpy as np
from ringlet import algo, grid
from work import RATE, SPEED, VISCOSITY, Array, Solver, phases, seconds_each


def copy_speed(size: int) -> float:
    """Bytes read and written in a second, by the faster of a plain kernel and a generated one."""
    finish = algo.default_device().finish
    x, y = algo.zeros((size**3 // 4, 4), np.float32), algo.zeros((size**3 // 4, 4), np.float32)
    x.set(algo.random_uniform(size**3, seed=1).view((np.float32, 4)))
    plain = algo.Elementwise("const float4* x, float4* y", "y[i] = x[i];")
    dh = grid.DataHandling(size**3, dtype=np.float32, ghost_layers=0)
    u, v = dh.add_array("u"), dh.add_array("v")
    dh.assign(u, x.view(np.float32))
    times = []
    copies: list[Callable[[], None]] = [lambda: plain(x, y), dh.compile([(v, u)])]
    for copy in copies:
        copy()
        finish()
        times += [2 * seconds_each(copy, finish, 0.1) for _ in range(3)]
    return 8 * size**3 / min(times)


def _diagonal(dh: grid.DataHandling, value: grid.Expr) -> Array:
    return np.array([dh.gather(value, (i, i))[i] for i in range(dh.shape[0])])


def stencil(size: int, dtype: Any) -> Solver:
    dh = grid.DataHandling((size,) * 3, periodic=True, dtype=dtype)
    u, v = dh.add_array("u"), dh.add_array("v")
    dh.assign(u, grid.sin(sum(phases(size, dh.cell))))
    kernel = dh.compile([(v, u + RATE * grid.laplacian(u))])

    def run(synchronizes: bool) -> None:
        for _ in range(2):
            if synchronizes:
                dh.synchronize(u)
            kernel()
            dh.swap(u, v)

    return Solver(
        "", lambda: run(True), lambda: run(False), dh.device.finish, lambda: _diagonal(dh, u)
    )


def fluid(size: int, dtype: Any) -> Solver:
    dh = grid.DataHandling((size,) * 3, periodic=True, dtype=dtype)
    lbm = grid.LatticeBoltzmann(dh, VISCOSITY, collision="BGK", compressible=True)
    _, y, z = phases(size, dh.cell)
    lbm.initialize((SPEED * grid.sin(y + z), 0, 0))

    def run() -> None:
        lbm.run(2)

    return Solver("", run, run, dh.device.finish, lambda: _diagonal(dh, lbm.velocity[0]) / SPEED)
