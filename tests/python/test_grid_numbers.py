"""Large, small and awkward numbers in expressions."""

import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import PACKAGE_PARENT
from ringlet import grid
from scipy import special

pytestmark = pytest.mark.usefixtures("opencl")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_function_is_right_in_every_lane(dtype):
    random, limits, size = np.random.default_rng(8), np.finfo(dtype), 1 << 14
    odd = [0, -0.0, 1, -1, 2, -3, 0.5, 2.5, np.inf, -np.inf, np.nan, limits.max, limits.tiny]
    odd += [9e6, 1e9, 88.5, -100, 709.5, np.pi, np.pi / 2, 1 - limits.eps, 2**23 + 1]

    def awkward():
        wide = (float(limits.max) / 8) ** random.uniform(-1, 1, size) * random.choice([-1, 1], size)
        kinds = [random.choice(odd, size), random.uniform(-1, 1, size), random.normal(0, 20, size)]
        return np.choose(random.integers(0, 4, size), [*kinds, wide]).astype(dtype)

    a, b = awkward(), awkward()
    dh = grid.DataHandling(size, dtype=dtype)
    u, v = dh.add_array("u"), dh.add_array("v")
    dh.assign(u, a), dh.assign(v, b)
    x, y = a.astype(np.longdouble), b.astype(np.longdouble)
    same = ["sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "floor", "ceil"]
    with np.errstate(all="ignore"):
        pairs = [(getattr(grid, name)(u), getattr(np, name)(x)) for name in same]
        pairs += [(grid.asin(u), np.arcsin(x)), (grid.acos(u), np.arccos(x)), (abs(u), abs(x))]
        pairs += [(grid.atan(u), np.arctan(x)), (grid.atan2(u, v), np.arctan2(x, y))]
        pairs += [(grid.erf(u), special.erf(a.astype(float))), (u**v, x**y), (u / v, x / y)]
        pairs += [(u % v, a % b), (u // v, a // b), (grid.minimum(u, v), np.minimum(a, b))]
        out = dh.add_array("out", len(pairs))
        dh.compile([(out(k), ours) for k, (ours, _) in enumerate(pairs)])()
        for found, (ours, right) in zip(dh.gather(out).T, pairs, strict=True):
            np.testing.assert_allclose(
                found, right.astype(dtype), 20 * limits.eps, limits.tiny, err_msg=repr(ours)
            )


def test_si_units_stay_within_single_precision():
    random, step = np.random.default_rng(9), 1e-10
    start, density = random.random((2, 8, 20), np.float32) + 1
    found = []
    for dtype in (np.float32, np.float64):
        dh = grid.DataHandling((8, 20), periodic=True, spacing=step, ghost_layers=2, dtype=dtype)
        u, n, x = dh.add_array("u"), dh.add_array("n"), dh.position[0]
        dh.assign(u, start), dh.assign(n, 1e25 * density.astype(float))
        rate, charge = grid.parameter("rate"), grid.parameter("charge")
        curvature = grid.laplacian(u)
        values = [
            u - 0.01 * step**4 * grid.laplacian(curvature),
            u - rate * grid.laplacian(curvature),
            step**4 * curvature**2,
            step**2 * grid.sqrt(curvature**2),
            1e-9 * 1e-12 * grid.laplacian(n) / 1e25,
            (1e-25 * n) ** 4,
            1e50 * x**5,
            grid.exp(-(charge**3) / (6.6e-34**2 * 1e10) * u),
            grid.where(curvature**2 > 1e40, 1, 0.5),
            1e30 * grid.minimum(1e-30 * u, 1e38),
        ]
        out = dh.add_array("out", len(values))
        kernel = dh.compile([(out(k), value) for k, value in enumerate(values)])
        kernel(rate=0.01 * step**4, charge=1.6e-19)
        assert ("double" in kernel.source) == (dtype == np.float64)
        found.append(dh.gather(out))
        direct = dh.gather(values, parameters={"rate": 0.01 * step**4, "charge": 1.6e-19})
        np.testing.assert_allclose(direct, found[-1], rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(found[0], found[1], rtol=1e-5, atol=1e-5)


def test_new_numbers_in_one_off_expressions_need_no_new_programs(tmp_path):
    program = """
import os, pathlib
from ringlet import grid
dh = grid.DataHandling(20)
u, (i,) = dh.add_array("u"), dh.cell
boundaries, wall = grid.BoundaryHandling(dh, u), grid.dirichlet(0)
for k in range(3, 9):
    dh.assign(u, k / 11 * i)
    boundaries.set(wall, i == k)
    assert abs(dh.sum(u - k / 13) - (190 * k / 11 - 20 * k / 13)) < 1e-12
    assert dh.gather(i * (2**60 + k), 1) == 2**60 + k and dh.gather("u_flags", k) == 1
    print(sum(path.is_file() for path in pathlib.Path(os.environ["RINGLET_CACHE_DIR"]).rglob("*")))
"""
    settings = {"PYTHONPATH": PACKAGE_PARENT, "RINGLET_CACHE_DIR": str(tmp_path / "cache")}
    done = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    counts = done.stdout.split()
    assert int(counts[0]) > 0 and counts == 6 * counts[:1]


def test_what_stays_in_single_precision_as_it_is_written_still_does():
    dh, p = grid.DataHandling(4, dtype=np.float32), grid.parameter("p")
    n = dh.add_array("n")
    for formula, given, value in [
        (lambda p, n: p * (1e-13 * n * n), 1e-10, 1e20),
        (lambda p, n: p * n, 1e-10, 1e30),
        (lambda p, n: p * n, 1e10, 1e-34),
        (lambda p, n: n / p, 1e10, 1e36),
        (lambda p, n: p / n, 1e-10, 1e-34),
        (lambda p, n: 1e-26 * n * n * p, 1, 1e27),
        (lambda p, n: p * n * 1e-30 * 1e45, 1e-20, 1),
    ]:
        dh.fill(n, value)
        found = dh.max(formula(p, n), parameters={"p": given})
        assert found == pytest.approx(formula(given, value), rel=1e-6, abs=0)
