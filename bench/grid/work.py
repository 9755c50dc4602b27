"""The benchmark's periodic problems, which have analytic answers, and how a solver is timed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

RATE = 0.1  # of diffusion
VISCOSITY = 0.05
SPEED = 0.05
WAVES = (3, 2, 4)  # along each axis
CHECKED_STEPS = 20


@dataclass
class Solver:
    """`step` and `bare` enqueue two time steps, with and without the update of the ghost layers."""

    setting: str
    step: Callable[[], None]
    bare: Callable[[], None]
    finish: Callable[[], None]
    diagonal: Callable[[], Array]
    """The answer at the cells (i, i, i), corners included."""


def phases(size: int, cells: Any) -> list[Any]:
    return [2 * np.pi * waves / size * cell for waves, cell in zip(WAVES, cells, strict=True)]


def diffused(size: int) -> Array:
    """sin(x + y + z) is an eigenvector of the stencil."""
    factor = 1 + RATE * sum(2 * np.cos(phase) - 2 for phase in phases(size, [1, 1, 1]))
    return np.asarray(factor**CHECKED_STEPS * np.sin(sum(phases(size, [np.arange(size)] * 3))))


def sheared(size: int) -> Array:
    """A velocity along x of SPEED * sin(y + z), in units of SPEED."""
    _, y, z = phases(size, [1, 1, 1])
    decay = np.exp(-VISCOSITY * (y**2 + z**2) * CHECKED_STEPS)
    return np.asarray(decay * np.sin((y + z) * np.arange(size)))


def seconds_each(work: Callable[[], None], finish: Callable[[], None], budget: float) -> float:
    """For one time step."""
    calls = 1
    while True:
        start = time.perf_counter()
        for _ in range(calls):
            work()
        finish()
        spent = time.perf_counter() - start
        if spent > budget / 2:
            return spent / calls / 2
        calls = max(2 * calls, int(calls * budget / spent))
