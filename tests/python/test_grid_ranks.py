"""Grids under mpirun. tests/grid/blocks_test.cpp has the wider checks."""

import os
import subprocess
import sys
import textwrap

import h5py
import numpy as np
import pytest
import ringlet
from helpers import PACKAGE_PARENT
from ringlet import grid


def mpirun(count, source):
    """The ranks talk through shared memory alone."""
    line = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    line += ["--mca", "pml", "ob1", "--mca", "btl", "self,vader", "-n", str(count)]
    start = "import numpy as np, ringlet\nranks = ringlet.cluster.world()\n"
    return subprocess.run(
        [*line, sys.executable, "-c", start + textwrap.dedent(source)],
        env=os.environ | {"PYTHONPATH": PACKAGE_PARENT},
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_a_run_goes_on_from_one_rank_to_three_and_back():
    start = np.random.default_rng(0).random((11, 6))
    dh = grid.DataHandling((11, 6), periodic=True)
    dh.assign(dh.add_array("u"), start)
    grid.save(dh, "one.h5")
    done = mpirun(
        3,
        """
        dh = ringlet.grid.DataHandling((11, 6), periodic=True, ranks=ranks)
        ringlet.grid.load(dh, "one.h5")
        u, v = dh.array("u"), dh.add_array("v", checkpoint=False)
        dh.assign(u, np.arange(6.0), np.s_[2:8, 0])
        step = dh.compile([(v, u[1, 0] - u[-1, 1] + dh.cell[0])])
        for _ in range(5):
            step()
            dh.swap(u, v)
        np.save(f"{ranks.rank} of {ranks.count}.npy", dh.gather(u))
        ringlet.grid.save(dh, "three.h5")
        """,
    )
    assert done.returncode == 0, done.stderr
    u = start.copy()
    u[2:8, 0] = range(6)
    for _ in range(5):
        u = np.roll(u, -1, 0) - np.roll(u, (1, -1), (0, 1)) + np.arange(11)[:, None]
    for rank in range(3):
        np.testing.assert_array_equal(np.load(f"{rank} of 3.npy"), u)
    with h5py.File("three.h5") as file:
        np.testing.assert_array_equal(file["arrays/u"], np.pad(u, 1, "wrap"))
    grid.load(dh, "three.h5")
    np.testing.assert_array_equal(dh.gather("u"), u)


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        # Without the hook, the exit would wait for this thread.
        ("threading.Timer(600, int).start(); 1 / 0", "rank 1 of 2 has failed"),
        ("raise SystemExit", "rank 1 has ended while rank 0 waits for it in a new DataHandling"),
    ],
)
def test_a_rank_that_leaves_ends_the_job(mishap, message):
    done = mpirun(
        2,
        f"""
        import threading
        if ranks.rank == 1:
            {mishap}
        ringlet.grid.DataHandling(8, ranks=ranks)
        """,
    )
    assert done.returncode != 0
    assert message in done.stderr


def test_without_a_launcher_the_process_is_alone():
    ranks = ringlet.cluster.world()
    assert (ranks.rank, ranks.count, ranks.local_rank) == (0, 1, 0)
    assert grid.DataHandling(1, ranks=ranks).device is ringlet.algo.default_device()
    with pytest.raises(TypeError, match="world"):
        grid.DataHandling(8, ranks=2)


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_fluid_has_the_same_bits(count):
    program = """
        dh = ringlet.grid.DataHandling((30, 12, 17), periodic=(False, True, False), ranks=ranks)
        fluid = ringlet.grid.LatticeBoltzmann(dh, viscosity=0.1)
        fluid.boundaries.set(fluid.wall(), lambda x, y, z: np.hypot(x - 14, z - 8) < 4)
        fluid.boundaries.set(fluid.inflow((0.02, 0, 0)), "-x")
        fluid.boundaries.set(fluid.outflow("+x"), "+x")
        fluid.run(50)
        velocity = dh.gather(list(fluid.velocity))
        if ranks.rank == ranks.count - 1:
            np.save(f"{ranks.count}.npy", velocity)
        """
    for ranks in (1, count):
        done = mpirun(ranks, program)
        assert done.returncode == 0, done.stderr
    assert np.load("1.npy")[20:, ..., 0].max() > 0.01
    np.testing.assert_array_equal(np.load(f"{count}.npy"), np.load("1.npy"))


def test_a_second_derivative_beside_a_wall_is_nan_where_the_halo_is_too_thin():
    done = mpirun(
        2,
        """
        dh = ringlet.grid.DataHandling((12, 16), periodic=(False, True), ranks=ranks)
        fluid = ringlet.grid.LatticeBoltzmann(dh, 0.3, force=(0, 3e-5))
        fluid.boundaries.set(fluid.wall(), 7)
        fluid.run(800)
        dh.compile([(dh.add_array("out"), ringlet.grid.laplacian(fluid.velocity[1]))])()
        np.save(f"{ranks.rank}.npy", dh.gather("out", np.s_[:, 0]))
        """,
    )
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(np.load("0.npy"), [-1e-4] * 6 + [np.nan, 0] + [-1e-4] * 4, 1e-6)
