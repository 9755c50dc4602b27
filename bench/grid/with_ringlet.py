"""Ringlet's solvers, and a copy as their ceiling."""

from typing import Any

import numpy as np
from ringlet import algo, grid
from work import RATE, SPEED, VISCOSITY, Array, Solver, phases


def copier(size: int) -> Solver:
    """Copies a cube of float32 twice: `step` by a plain kernel, and `bare` by a generated one."""
    x = algo.random_uniform(size**3, seed=1).view((np.float32, 4))
    y = x.copy()
    plain = algo.Elementwise("const float4* x, float4* y", "y[i] = x[i];")
    dh = grid.DataHandling(size**3, dtype=np.float32, ghost_layers=0)
    u, v = dh.add_array("u"), dh.add_array("v")
    dh.assign(u, x.view(np.float32))
    generated = dh.compile([(v, u)])

    def step() -> None:
        plain(x, y)
        plain(y, x)

    def bare() -> None:
        generated()
        generated(u=v, v=u)

    return Solver("", step, bare, dh.device.finish, lambda: dh.gather(u))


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
