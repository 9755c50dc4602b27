"""The geometry that a master file gives when there is no PONI file."""

import re

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import Array, flat_frames, pattern, real_data, refused, run, scan, write_master

LEGACY = {
    "x_pixel_size": 1e-3,
    "y_pixel_size": 2e-3,
    "detector_distance": 0.1,
    "beam_center_x": 1.0,
    "beam_center_y": 3.0,
}


@pytest.mark.parametrize("detector", ["Eiger2_1M", "Pilatus300k", "PilatusCdTe300k"])
def test_a_simulated_master_agrees_with_its_poni(detector: str) -> None:
    run("simulate -o s_master.h5 --detector", detector)
    options = "s_master.h5 --sector 10 80 --polarization 0.9 --bins 100"
    assert_allclose(pattern(options), pattern(options, "--poni s.poni"), rtol=1e-6)
    note = run("integrate", options).stderr.splitlines()[0]
    assert "no --poni" in note and f"s_master.h5: {detector}," in note


def test_distance_and_beam_centre() -> None:
    frames = np.zeros((1, 4, 4), np.uint16)
    frames[0, 0, 3] = 1
    write_master("s", frames, detector=LEGACY)
    r, intensity = pattern("s_master.h5 --unit r_mm --split none --bins 1000 --range 0 10")
    assert r[np.nanargmax(intensity)] == pytest.approx(np.hypot(2.5, 5), abs=0.005)
    message = refused(1, "integrate s_master.h5")
    assert "s_master.h5" in message and "wavelength" in message


def test_what_is_unsure_asks_for_a_poni() -> None:
    for change in (
        {"detector_distance": 0.0},
        {"detector_distance": 150.0},
        {"goniometer/two_theta": 20.0},
        {"beam_center_x": 0.0, "beam_center_y": 0.0},
    ):
        write_master("s", flat_frames([1]), detector=LEGACY | change)
        assert "--poni" in refused(1, "integrate s_master.h5 --unit r_mm")
    write_master("a", flat_frames([1]), detector=LEGACY)
    write_master("b", flat_frames([1]), detector=LEGACY | {"detector_distance": 0.2})
    message = refused(1, "integrate a_master.h5 b_master.h5 --unit r_mm")
    assert re.search("b_master.h5.*differs.*a_master.h5", message)


def rotation(axis: Array, degrees: float) -> Array:
    cross = np.cross(np.eye(3), axis)
    angle = np.radians(degrees)
    return np.asarray(np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross)


@pytest.mark.parametrize(
    ("axis", "degrees", "slow"),
    [
        ((0, 1, 0), 0, (0, -1, 0)),
        ((0, 1, 0), 25, (0, -1, 0)),
        ((1, 2, 3), -40, (0, -1, 0)),
        ((3, -1, 2), 140, (0, -1, 0)),
        ((1, 0, 0), 90, (0, -1, 0)),
        ((1, 2, 3), 30, (0, 1, 0)),
    ],
)
def test_a_tilted_pose(axis: tuple[int, ...], degrees: float, slow: tuple[int, ...]) -> None:
    """Each frame has one lit pixel, whose angles follow from the NeXus transformations."""
    lit = [(0, 0), (2, 6), (4, 1)]
    frames = np.zeros((3, 5, 7), np.uint16)
    for frame, place in zip(frames, lit, strict=True):
        frame[place] = 1
    write_master("s", frames)
    unit = np.array(axis) / np.linalg.norm(axis)
    corner = np.array([0.01, 0.03, 0.1])
    length = np.linalg.norm(corner)
    with h5py.File("s_master.h5", "r+") as file:
        module = file.create_group("entry/instrument/detector/module")
        for name, value, vector, depends_on in (
            ("fast_pixel_direction", 0.004, (-1, 0, 0), "module_offset"),
            ("slow_pixel_direction", 0.005, slow, "module_offset"),
            ("module_offset", length, corner / length, "arm"),
            ("arm", degrees, unit, "."),
        ):
            module[name] = float(value)
            kind, units = ("rotation", "deg") if name == "arm" else ("translation", "m")
            module[name].attrs.update(
                transformation_type=kind, units=units, vector=vector, depends_on=depends_on
            )
    places = [
        corner
        + (column + 0.5) * 0.004 * np.array([-1, 0, 0])
        + (row + 0.5) * 0.005 * np.array(slow)
        for row, column in lit
    ]
    x, y, z = rotation(unit, degrees) @ np.transpose(places)
    for name, angles in (("2th", np.arctan2(np.hypot(x, y), z)), ("chi", np.arctan2(-y, -x))):
        options = f"--unit {name}_deg --range -180 180 --bins 360000 --split none --no-solid-angle"
        result = scan("s_master.h5", options)
        found = result["data/radial_axis"][np.nanargmax(result["data/I"], axis=1)]
        assert_allclose(found, np.degrees(angles), atol=1e-3)


def test_a_real_eiger_master() -> None:
    master = real_data() / "formats/dectris_eiger_master.h5"
    assert "dectris_eiger_data_000001.h5" in refused(1, "integrate", master)
    header = run("integrate", master, "--skip-missing --bins 2 --split none").stdout
    with h5py.File(master) as file:
        detector = file["entry/instrument/detector"]
        expected = {
            "Distance": detector["detector_distance"][()],
            "Poni1": detector["beam_center_y"][()] * 75e-6,
            "Poni2": detector["beam_center_x"][()] * 75e-6,
        }
        cutoff = detector["detectorSpecific/countrate_correction_count_cutoff"][()]
    assert re.search(rf"saturation: +{cutoff}\n", run("info", master).stdout)
    found = dict(re.findall(r"# (\w+): (.*)", header))
    assert found["Detector"] == "Eiger9M"
    assert_allclose([float(found[key]) for key in expected], list(expected.values()), rtol=1e-6)
    assert_array_equal(np.loadtxt(header.splitlines())[:, 1], np.nan)
