"""Checkpoints know their conditions, and outlive a run that goes wrong."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import ringlet
from helpers import ROOT
from ringlet import grid

pytestmark = pytest.mark.usefixtures("opencl")


def rod(*conditions):
    """Each is a value or a condition, and its place. samples/grid-2.h5 is rod((1, 2), (5, 6))."""
    dh = grid.DataHandling(10, periodic=True)
    boundaries = grid.BoundaryHandling(dh, dh.add_array("u"))
    for what, place in conditions:
        boundaries.set(what if isinstance(what, grid.Condition) else grid.dirichlet(what), place)
    return dh, boundaries


def held_after_load(path, *conditions):
    dh, boundaries = rod(*conditions)
    grid.load(dh, path)
    boundaries()
    return list(dh.gather("u")[[2, 6]])


def test_the_conditions_of_the_sample_of_version_2_find_their_cells():
    sample = ROOT / "tests/samples/grid-2.h5"
    assert held_after_load(sample, (1, 2), (5, 6)) == [1, 5]
    assert held_after_load(sample, (5, 6), (1, 2)) == [1, 5]
    assert held_after_load(sample, (5, 0), (7, 9), (1, 4)) == [1, 5]
    assert held_after_load(sample, (7, 6), (3, 2)) == [3, 7]
    for conditions in [[(1, 2)], [(7, 0), (3, 4)], [(5, 2), (1, 6)]]:
        dh, _ = rod(*conditions)
        before = dh.gather("u_flags")
        with pytest.raises(ringlet.FileError, match="grid-2.h5: .*'dirichlet'.*'u_flags'"):
            grid.load(dh, sample)
        np.testing.assert_array_equal(dh.gather("u_flags"), before)


def test_equal_rules_are_told_apart_by_their_first_places():
    def from_data(value):
        return grid.dirichlet(grid.link_data()).with_data(lambda links: np.full(len(links), value))

    dh, boundaries = rod((hot := from_data(1), 0), (from_data(5), 6))
    boundaries.clear(hot), boundaries.set(hot, 2)
    grid.save(dh, "moved.h5")
    grid.load(bare := grid.DataHandling(10, periodic=True), "moved.h5")
    grid.save(bare, "copy.h5")
    assert held_after_load("copy.h5", (from_data(5), 6), (from_data(1), 0)) == [1, 5]
    with pytest.raises(ringlet.FileError, match="cannot be told"):
        held_after_load("copy.h5", (from_data(5), 8), (from_data(1), 4))


def test_version_1_needs_its_conditions_in_their_order():
    shutil.copyfile(ROOT / "tests/samples/grid-2.h5", "old.h5")
    with h5py.File("old.h5", "r+") as file:
        del file["conditions"]
    with pytest.raises(ringlet.FileError, match="damaged"):
        held_after_load("old.h5", (1, 2), (5, 6))
    with h5py.File("old.h5", "r+") as file:
        file.attrs["format_version"] = 1
    assert held_after_load("old.h5", (1, 2), (5, 6)) == [1, 5]
    with pytest.raises(ringlet.FileError, match="old.h5: .*'u_flags'.* in the order"):
        held_after_load("old.h5", (5, 6), (1, 2))


def test_a_kernel_sees_the_walls_right_after_a_load():
    dh, boundaries = rod((grid.neumann(2), 4))
    dh.assign("u", np.arange(10))
    boundaries()
    grid.save(dh, "run.h5")
    again, _ = rod((grid.neumann(2), 4))
    grid.load(again, "run.h5")
    assert list(again.gather(grid.laplacian(again.array("u")))[[3, 5]]) == [1, 3]

    again, boundaries = rod((grid.neumann(grid.parameter("q")), 4))
    grid.load(again, "run.h5")
    with pytest.raises(ringlet.ArgumentError, match="call them after a load"):
        again.gather(grid.laplacian(again.array("u")))
    boundaries(q=2)
    assert list(again.gather(grid.laplacian(again.array("u")))[[3, 5]]) == [1, 3]


@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_nan_does_not_replace_a_checkpoint(bad):
    dh, _ = rod((1, 2))
    dh.fill(dh.add_array("scratch", checkpoint=False), bad)
    dh.fill("u", 1e308), dh.fill("u", bad, 2)
    for _ in range(2):
        grid.save(dh, "run.h5", overwrite=True)
    good = Path("run.h5").read_bytes()
    dh.fill("u", bad, 7)
    with pytest.raises(ringlet.NotFiniteError, match="run.h5: not replaced.*'u'.*allow_nan"):
        grid.save(dh, "run.h5", overwrite=True)
    assert Path("run.h5").read_bytes() == good
    grid.save(dh, "run.h5", overwrite=True, allow_nan=True)
    dh.fill("u", 0), grid.load(dh, "run.h5")
    np.testing.assert_equal(dh.gather("u", 7), bad)


def test_what_is_saved_loads():
    names = ["...", " ", "a.b", "%b", "::", "x" * 255, "\\", "φ"]
    dh = grid.DataHandling(3)
    for name in names:
        dh.add_array(name)
    notes = dict(zip(names, [np.nan, np.inf, -0.0, 1e-320, 4, 5, 6, 7], strict=True))
    grid.save(dh, "run.h5", notes=notes)
    with pytest.raises(ringlet.ArgumentError, match="cannot name a note"):
        grid.save(dh, "run.h5", notes={"..": 1}, overwrite=True)
    dh.add_array("..")
    with pytest.raises(ringlet.ArgumentError, match="cannot name an array"):
        grid.save(dh, "run.h5", overwrite=True)
    again = grid.DataHandling(3)
    np.testing.assert_equal(grid.load(again, "run.h5"), notes)
    assert sorted(again.names) == sorted(names)


def test_nan_in_an_obstacle_is_no_failure_in_the_array_that_is_swapped_with():
    dh, _ = rod((1, np.s_[2:5]))
    dh.add_array("v"), dh.fill("u", np.nan, 3), dh.swap("u", "v")
    for dh.step in range(2):
        grid.save(dh, "run.h5", overwrite=True)
    dh.fill("v", np.nan, 7)
    with pytest.raises(ringlet.NotFiniteError, match="not replaced.*'v'"):
        grid.save(dh, "run.h5", overwrite=True)
