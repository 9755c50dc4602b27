"""Detectors that write a file for each module."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pyFAI
import pytest
import ringlet
from helpers import command, noise, real_data, square
from numpy.testing import assert_allclose, assert_array_equal

DETECTOR = "entry/instrument/detector"
PLACES = [(0, 0), (-2, 9), (1, 17)]  # column and row of modules of 6 x 20
INSIDE = [np.s_[row : row + 6, column + 2 : column + 22] for column, row in PLACES]
BINS = dict(npt=12, unit="r_mm", radial_range=(0, 24), method="no", device="cpu")
COVERED = np.zeros((23, 23), bool)
for inside in INSIDE:
    COVERED[inside] = True


def write_module(name, frames, place, numbers=None, **fields):
    with h5py.File(name, "w") as file:
        group = file.create_group(DETECTOR)
        for path in ("entry", "entry/instrument", DETECTOR):
            file[path].attrs["NX_class"] = "NX" + path.split("/")[-1]
        numbers = np.arange(len(frames)) + 1 if numbers is None else numbers
        group.update({"description": "Lambda", "data": frames, "sequence_number": numbers} | fields)
        group["translation/distance"] = [*place, 0.0]
        group["translation/distance"].attrs["units"] = "pixel"


def write_modules(pattern, frames):
    names = [pattern.format(k + 1) for k in range(3)]
    for name, place, inside in zip(names, PLACES, INSIDE, strict=True):
        write_module(name, frames[:, *inside], place)
    return names


def geometry():
    return square(poni1=0.004, poni2=0.007)


def require_patterns(inputs, frames, mask=~COVERED, **options):
    found = geometry().integrate_files(inputs, **BINS, **options).intensity
    expected = geometry().integrate1d(frames, **BINS, mask=mask).intensity
    assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize("pattern", ["run_1_m{{}}_part{:05}.nxs", "run_m1_{:05}_m{{:02}}.nxs"])
def test_modules_are_one_frame(pattern):
    frames = noise(4, 23, 23)
    first, second = (write_modules(pattern.format(k), frames[2 * k : 2 * k + 2]) for k in (0, 1))
    for inputs in (".", "run_*", first + second, sorted(first + second), first[1:] + second[::-1]):
        require_patterns(inputs, frames)
    require_patterns(second + first, frames[[2, 3, 0, 1]])
    joined = ringlet.open("::+".join(first))
    assert_array_equal(joined[:], frames[:2] * COVERED)
    assert_array_equal(joined.mask != 0, ~COVERED)
    alone = geometry().integrate_files([first[1], second[1]], **BINS).intensity
    assert_allclose(
        alone, geometry().integrate1d(frames[:, *INSIDE[1]], **BINS).intensity, rtol=1e-5
    )


def test_darks_and_flats_of_modules():
    geometry().save("g.poni")
    flat = noise(1, 23, 23, seed=1)
    dark = noise(1, 23, 23, seed=2)
    names = [
        " ".join(write_modules(name + "_m{}.nxs", frames))
        for name, frames in [("s", dark + 7 * flat), ("dark", dark), ("flat", flat)]
    ]
    line = "integrate {} --dark {} --flat {} --poni g.poni --bins 3 --no-solid-angle --device cpu"
    for inputs in (names, [".", "dark_*", "flat_*"]):
        assert_allclose(np.loadtxt(command(line.format(*inputs)).splitlines())[:, 1], 7, rtol=1e-5)


def test_each_module_has_its_own_mask_and_saturation():
    frames = noise(1, 23, 23)
    bad = noise(23, 23, seed=3) > 48
    for k, limit in enumerate([45, 60, 50]):
        inside = INSIDE[k]
        fields = {"pixel_mask": bad[inside].astype("u4"), "saturation_value": limit}
        write_module(f"s_m{k + 1}.nxs", frames[:, *inside], PLACES[k], **fields)
        bad[inside] |= frames[0][inside] > limit
    require_patterns(".", frames, bad | ~COVERED)


def test_what_a_module_lacks_is_missing():
    frames = noise(3, 23, 23)
    for k in range(4):
        write_modules(f"s{k}_m{{}}.nxs", frames)
    write_module("s0_m2.nxs", frames[::2][:, *INSIDE[1]], PLACES[1], numbers=[1, 3])
    os.remove("s1_m1.nxs")
    Path("s3_m3.nxs").write_bytes(Path("s3_m3.nxs").read_bytes()[:900])
    result = geometry().integrate_files(".", **BINS, skip_missing=True)
    assert np.flatnonzero(result.missing).tolist() == [1, 3, 4, 5, 9, 10, 11]
    expected = geometry().integrate1d(frames, **BINS, mask=~COVERED).intensity
    assert_allclose(result.intensity[[0, 7, 2]], expected, rtol=1e-5)
    for k, module in [(0, 2), (1, 1), (3, 3)]:
        with pytest.raises(ringlet.FileError, match=f"s{k}_m{module}.nxs: "):
            geometry().integrate_files(f"s{k}_*", **BINS)


def test_names_alone_make_no_modules():
    frames = noise(3, 6, 20)
    for k in range(3):
        write_module(f"s_m{k + 1}.nxs", frames[k : k + 1], (0, 0))
    require_patterns(".", frames, None)
    write_module("s_m3.nxs", frames[:1], (0, 9))
    with pytest.raises(ringlet.FileError, match="overlaps"):
        geometry().integrate_files(".", **BINS)
    os.rename("s_m1.nxs", "top.nxs")
    os.rename("s_m3.nxs", "bottom.nxs")
    with pytest.raises(ringlet.FileError, match="another module"):
        geometry().integrate_files(["top.nxs", "bottom.nxs"], **BINS)
    assert ringlet.open("top.nxs::+bottom.nxs").shape == (1, 15, 20)


def test_a_real_lambda():
    """Its frames show no rings, so one is drawn into a copy, at 18 degrees by the PONI file."""
    folder = real_data() / "layouts"
    names = sorted(folder.glob("lambda_*.nxs"))
    peer = pyFAI.load(str(folder / "lambda.poni"))
    angles = peer.center_array((1833, 1556), unit="2th_deg")
    whole, bad = np.zeros(angles.shape, "i2"), np.ones(angles.shape, bool)
    for name, (row, column) in zip(names, [(0, 2), (660, 0), (1317, 0)], strict=True):
        inside = np.s_[row : row + 516, column : column + 1554]
        with h5py.File(shutil.copyfile(name, name.name), "r+") as file:
            detector = file[DETECTOR]
            whole[inside], bad[inside] = detector["data"][0], detector["pixel_mask"][0] % 2**16 != 0
            detector["data"][0] = 100 * (abs(angles[inside] - 18.005) < 0.004)
    joined = ringlet.open("::+".join(map(str, names)))
    assert joined.shape == (10, 1833, 1556)
    assert_array_equal(joined[0], whole)
    assert_array_equal(joined.mask != 0, bad)

    bins = dict(unit="2th_deg", radial_range=(17.9, 18.1), method="no", device="cpu")
    (pattern,) = ringlet.integrate_files(
        ".", 20, poni=folder / "lambda.poni", frames=0, **bins
    ).intensity
    assert np.flatnonzero(pattern).tolist() == [10]
    assert pattern[10] > 75
