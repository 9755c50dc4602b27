"""Calls without an `overwrite` replace only files of the kind that they write."""

import os
from pathlib import Path

import fabio
import h5py
import numpy as np
import pyFAI.detectors
import pytest
import ringlet
from helpers import RINGS, square
from numpy.testing import assert_array_equal

FRAME = np.full((4, 4), 100, np.uint16)


def peer():
    detector = pyFAI.detectors.Detector(1e-3, 1e-3, max_shape=(4, 4))
    return pyFAI.load({"dist": 0.1, "wavelength": 1e-10, "detector": detector})


def raw_hdf5(name):
    with h5py.File(name, "w") as file:
        file["entry/data/data"] = [FRAME]


def raw_hdf5_with_a_detector(name):
    raw_hdf5(name)
    peer().detector.save(name)


def raw_npy(name):
    with open(name, "wb") as file:
        np.save(file, FRAME)


def renamed(write, first_name):
    return lambda name: (write(first_name), os.rename(first_name, name))


OURS = {
    "pattern": lambda name: square().integrate1d(FRAME, 3, filename=name),
    "cake": lambda name: square().integrate2d(FRAME, 3, 2, filename=name),
    "geometry": lambda name: square().save(name),
    "detector": lambda name: ringlet.detectors.Detector(1e-3, 1e-3, max_shape=(4, 4)).save(name),
}
NAMES = {"pattern": "x.dat", "cake": "x.edf", "geometry": "x.poni", "detector": "x.h5"}
GSAS = dict(unit="2th_deg", error_model="poisson")
EXISTING = [
    *OURS.items(),
    ("pattern", renamed(OURS["pattern"], "y.chi")),
    ("pattern", renamed(lambda name: square().integrate1d(FRAME, 3, name, **GSAS), "y.fxye")),
    ("cake", renamed(OURS["cake"], "y.tif")),
    ("pattern", lambda name: peer().integrate1d(FRAME, 3, filename=name)),
    ("cake", lambda name: peer().integrate2d(FRAME, 3, 2, filename=name)),
    ("geometry", lambda name: peer().save(name)),
    ("detector", lambda name: (peer().detector.save(name), peer().detector.save(name))),
    ("frames", lambda name: fabio.edfimage.EdfImage(data=FRAME).write(name)),
    ("frames", lambda name: fabio.tifimage.TifImage(data=FRAME).write(name)),
    ("frames", raw_npy),
    ("frames", raw_hdf5),
    ("frames", raw_hdf5_with_a_detector),
    ("scan", renamed(lambda name: square().integrate_files("frames.npy", 3, output=name), "y.nxs")),
    ("notes", lambda name: Path(name).write_text("Sample 3\nDistance: 5\nsee the logbook\n")),
    ("numbers", lambda name: np.savetxt(name, FRAME)),
    ("configuration", lambda name: Path(name).write_text('{\n"dist": 0.1\n}')),
]


@pytest.mark.parametrize("kind", OURS)
def test_only_a_file_of_the_same_kind_is_replaced(kind):
    np.save("frames", FRAME)
    path = Path(NAMES[kind])
    for number, (other, make) in enumerate(EXISTING):
        source = NAMES.get(other, "x.bin")
        make(source)
        os.rename(source, path)
        before, inode = path.read_bytes(), path.stat().st_ino
        if other == kind:
            OURS[kind](path)
            assert path.stat().st_ino != inode, number
        else:
            with pytest.raises(FileExistsError, match=f"{path}: already exists and is not a"):
                OURS[kind](path)
            assert path.read_bytes() == before, number
        path.unlink()
        assert os.listdir() == ["frames.npy"]
    path.touch()
    OURS[kind](path)
    assert path.stat().st_size > 0


def test_a_stack_replaces_its_series_whole_or_not_at_all():
    def save(values):
        square().integrate1d(np.multiply.outer(values, FRAME), **RINGS, filename="p.dat")
        return {name: np.loadtxt(name)[0, 1] for name in os.listdir()}

    save([1, 2, 3])
    assert save([4, 5]) == {"p_0000.dat": 400, "p_0001.dat": 500}
    assert save(6) == {"p.dat": 600, "p_0000.dat": 400, "p_0001.dat": 500}
    os.remove("p_0000.dat")
    os.remove("p_0001.dat")
    raw_npy("p_0001.dat")
    with pytest.raises(FileExistsError, match=r"p_0001\.dat"):
        save([1, 2])
    assert sorted(os.listdir()) == ["p.dat", "p_0001.dat"]


def test_empty_bins_are_nan_in_files_and_empty_in_arrays():
    ai = square()
    ai.empty = -1
    options = RINGS | dict(npt=4, radial_range=(0, 4), error_model="poisson")
    assert_array_equal(ai.integrate1d(FRAME, **options, filename="x.dat").intensity[2:], [100, -1])
    assert_array_equal(np.loadtxt("x.dat")[3], [3.5, np.nan, np.nan])
    options["npt_rad"] = options.pop("npt")
    cake = ai.integrate2d(FRAME, npt_azim=2, **options, filename="x.edf")
    assert_array_equal(cake.intensity[:, 3], -1)
    assert_array_equal(np.isnan(fabio.open("x.edf").data), cake.count == 0)


def test_a_poni_file_with_a_patterns_header_is_no_pattern():
    ai = square()
    ai.save("g.poni")
    text = "# Mask applied: none\n" + Path("g.poni").read_text()
    Path("g.poni").write_text(text)
    with pytest.raises(FileExistsError):
        ai.integrate1d(np.ones((4, 4)), 3, unit="r_mm", filename="g.poni")
    assert Path("g.poni").read_text() == text
