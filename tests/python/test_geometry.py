import copy
import errno
import inspect
import json
import math
from pathlib import Path

import numpy as np
import pytest
import ringlet
from helpers import noise, real_data, square
from numpy.testing import assert_allclose, assert_array_equal
from ringlet.detectors import Detector


def tilted(**changes):
    settings = dict(detector="Eiger2_1M", wavelength=7e-11, orientation=2) | changes
    return ringlet.AzimuthalIntegrator(0.15, 0.04, 0.03, 0.01, -0.02, 0.3, **settings)


def test_per_pixel_arrays_of_an_untilted_detector():
    ai = square(detector=Detector(max_shape=(4, 6)))
    y, x = (np.indices((4, 6)) + 0.5) * 1e-3 - 2e-3
    angle = np.arctan(np.hypot(x, y) / 0.1)
    assert_allclose(ai.rArray(), np.hypot(x, y))
    assert_allclose(ai.twoThetaArray(), angle)
    assert_allclose(ai.qArray(), 40 * math.pi * np.sin(angle / 2))
    assert_allclose(ai.chiArray(), np.arctan2(y, x))
    assert_allclose(ai.solidAngleArray(), np.cos(angle) ** 3)
    assert_allclose(ai.solidAngleArray(absolute=True), np.cos(angle) ** 3 * 1e-4)
    assert_allclose(ai.tth(*np.indices((4, 6))), angle)
    assert round(ai.tth(1, 2), 9) == round(angle[1, 2], 9)
    assert_array_equal(ai.qa, ai.array_from_unit(unit="q_A^-1", scale=False))
    ai.setChiDiscAtZero()
    assert_allclose(ai.center_array(unit="chi_deg"), np.degrees(np.arctan2(y, x)) % 360)
    profile = ai.integrate1d(noise(4, 6), 4, unit="chi_deg", radial_range=(0, 360), method="no")
    assert_array_equal(profile.count, [8, 4, 4, 8])


def test_the_shape_comes_from_the_frames_if_need_be():
    ai = square()
    with pytest.raises(ringlet.ArgumentError, match="shape is not known"):
        ai.qArray()
    ai.integrate1d(noise(3, 5), 2)
    assert ai.qArray().shape == (3, 5)
    ai.detector.shape = (7, 2)
    assert ai.qArray().shape == (7, 2)


def test_saving_keeps_every_digit_and_the_earlier_calibration():
    ai = tilted()
    ai.dist = 1 / 3
    ai.save("a.poni")
    assert ringlet.load("a.poni") == ai != tilted()
    later = square(wavelength=None)
    later.save(Path("a.poni"))
    assert ringlet.load(b"a.poni") == later
    assert "# Wavelength: 7e-11" in Path("a.poni").read_text()

    Path("dos.poni").write_bytes(b"Distance: 5\r\n\x1a")
    ai.save("dos.poni")
    assert ringlet.load("dos.poni") == ai

    np.save("frame.npy", noise(4, 4) * 0)
    with pytest.raises(FileExistsError, match="not a PONI file"):
        ai.save("frame.npy")
    assert np.load("frame.npy").shape == (4, 4)


def test_real_poni_files_survive_a_round_trip():
    loaded = 0
    for path in sorted((real_data() / "poni").glob("*.poni")):
        try:
            ai = ringlet.load(path)
        except ringlet.FileError as error:
            assert error.path == str(path)
            continue
        ai.save("copy.poni")
        assert ringlet.load("copy.poni") == ai == ringlet.load(ai.get_config())
        loaded += 1
    assert loaded >= 10


def test_fit2d():
    ai = ringlet.AzimuthalIntegrator()
    ai.setFit2D(100, 30, 20, pixelX=200, pixelY=100, wavelength=0.5)
    assert ai.param == pytest.approx((0.1, 2e-3, 6e-3, 0, 0, 0))
    assert (ai.pixel1, ai.pixel2, ai.wavelength) == (1e-4, 2e-4, 5e-11)

    fit2d = tilted().getFit2D()
    assert fit2d.centerX == fit2d["centerX"] == fit2d["CenterX"]
    back = ringlet.AzimuthalIntegrator().setFit2D(**fit2d)
    assert_allclose(back.qArray(), tilted().qArray(), 1e-9)


def test_attributes_and_their_old_accessors():
    ai = tilted()
    ai.energy = 12.398419843320026
    assert ai.get_wavelength() == pytest.approx(1e-10)
    ai.set_dist(np.float32(0.5))
    assert type(ai.dist) is float and ai.get_config()["dist"] == 0.5
    ai.detector = "Pilatus100k"
    assert ai.pixel1 == 172e-6
    with pytest.raises(TypeError, match="dist must be a number"):
        ai.dist = "far"
    ai.dist = -1
    with pytest.raises(ringlet.ArgumentError, match="distance is -1"):
        ai.qArray()


def test_an_incomplete_geometry_can_be_inspected():
    members = dict(inspect.getmembers(ringlet.AzimuthalIntegrator()))
    assert members["dist"] == 1 and members["qa"] is None


def test_a_repr_makes_the_same_integrator():
    names = {"AzimuthalIntegrator": ringlet.AzimuthalIntegrator, "Detector": Detector}
    names["Eiger2_1M"] = ringlet.detectors.Eiger2_1M
    for ai in (tilted(), square(), ringlet.AzimuthalIntegrator()):
        assert eval(repr(ai), names) == ai


def test_copies():
    ai = tilted()
    shallow, deep = copy.copy(ai), copy.deepcopy(ai)
    ai.dist, ai.mask[0, 0] = 9, 1
    assert (shallow.dist, shallow.mask[0, 0], deep.dist, deep.mask[0, 0]) == (0.15, 1, 0.15, 0)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: tilted().set_config({"distance": 1}),
        lambda: tilted().array_from_unit(typ="corner"),
        lambda: ringlet.load("a.poni", "Geometry"),
        lambda: type("Curved", (Detector,), {"calc_cartesian_positions": print}),
    ],
)
def test_what_is_not_supported_raises(attempt):
    with pytest.raises(ringlet.UnsupportedError):
        attempt()


def test_file_errors_name_the_file():
    with pytest.raises(FileNotFoundError, match="^absent.poni: ") as caught:
        ringlet.load("absent.poni")
    assert caught.value.errno == errno.ENOENT
    Path("cut --poni .poni").write_text("Distance: 0.1\n")
    with pytest.raises(ringlet.FileError, match="^cut --poni .poni: "):
        ringlet.load("cut --poni .poni")
    with pytest.raises(ringlet.FileError) as caught:
        ringlet.load(b"\xff.poni")
    assert caught.value.path == "\udcff.poni"
    with pytest.raises(ringlet.ArgumentError):
        ringlet.load("a\0b")


def test_a_worker_configuration_loads_as_its_geometry():
    expected = square(rot1=0.1).get_config()
    Path("job.json").write_text(json.dumps({"version": 5, "nbpt_rad": 9, "poni": expected}))
    assert ringlet.load("job.json").get_config() == expected
    Path("job.json").write_text('{"nbpt_rad": 9}')
    with pytest.raises(ringlet.FileError, match="job.json: .*no geometry"):
        ringlet.load("job.json")


CONFIG = dict(dist=0.1, poni1=0.01, poni2=0.01, wavelength=1e-10, detector="Detector")
SMALL = dict(pixel1=1e-4, pixel2=1e-4, max_shape=(20, 30), orientation=2)


def test_supersampled_frames_fit_once_the_pixel_size_has_changed():
    ai = ringlet.load(CONFIG | {"detector_config": SMALL})
    coarse = ai.rArray()
    ai.pixel1 = 1e-4
    with pytest.raises(ringlet.ArgumentError, match="40 x 60"):
        ai.integrate1d(np.ones((40, 60)), 5)

    ai.pixel1 = ai.pixel2 = 5e-5
    ai = copy.deepcopy(ai)
    y, x = (np.indices((40, 60)) + 0.5) * 5e-5 - 0.01
    radius = np.hypot(x, y)[::-1]
    result = ai.integrate1d(radius, 5, unit="r_m", method="no", correctSolidAngle=False)
    assert_allclose(result.intensity, result.radial, rtol=0.01)
    assert_allclose(ai.rArray(), radius)

    ai.pixel1 = ai.pixel2 = 1e-4
    ai.integrate1d(np.ones((20, 30)), 5)
    assert_allclose(ai.rArray(), coarse)
    ai.detector.max_shape = (20, 30)
    with pytest.raises(ringlet.ArgumentError, match="40 x 60"):
        ai.integrate1d(np.ones((40, 60)), 5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"Dist": 0.2}, "twice"),
        ({"dist": 150}, "millimetres"),
        ({"poni2": 512}, "pixels"),
        ({"rot2": 30}, "degrees"),
        ({"pixel1": 2e-4}, "detector_config says"),
        ({"orientation": 3}, "detector_config says"),
        ({"detector_config": SMALL | {"pixel1": 0.172}}, "metres"),
        ({"detector_config": SMALL | {"Orientation": 3}}, "twice"),
        ({"detector_config": '{"pixel1": 1e-4, "pixel2": 1e-4, "pixel1": 2e-4}'}, "twice"),
        ({"detector_config": SMALL | {"binnig": 2}}, '"binning"'),
    ],
)
def test_a_dictionary_with_a_conflict_or_another_unit_is_refused(changes, message):
    with pytest.raises(ringlet.ArgumentError, match=message):
        ringlet.load(CONFIG | {"detector_config": SMALL} | changes)


def test_an_unusual_geometry_survives_its_dictionary_and_its_file(tmp_path):
    ai = ringlet.AzimuthalIntegrator(160, detector="Pilatus1M", wavelength=1e-10)
    assert ringlet.load(ai.get_config()) == ai
    assert ai.set_config({"rot1": 0.1}).rot1 == 0.1
    ai.save(tmp_path / "far.poni")
    assert ringlet.load(tmp_path / "far.poni") == ai


def test_an_orientation_is_assumed_until_it_is_stated(tmp_path):
    def is_assumed(geometry):
        return geometry._fitted((4, 6)).detector.orientation_assumed

    pose = "Distance: 0.1\nPoni1: 0\nPoni2: 0\nRot1: 0\nRot2: 0\nRot3: 0\n"
    (tmp_path / "old.poni").write_text("PixelSize1: 1e-4\nPixelSize2: 1e-4\n" + pose)
    ai = ringlet.load(tmp_path / "old.poni")
    ai.pixel1 = 2e-4
    stated, configured = copy.deepcopy(ai), copy.deepcopy(ai)
    assert is_assumed(ai) and is_assumed(stated)
    stated.detector.orientation = 3
    configured.set_config({"orientation": 3})
    assert not is_assumed(stated) and not is_assumed(configured) and not is_assumed(square())
    assert stated == ai
