import numpy as np
import pyFAI.integrator.azimuthal
import pytest
import ringlet
from numpy.testing import assert_array_equal
from ringlet import detectors


def facts(detector):
    return (
        pytest.approx(detector.pixel1),
        pytest.approx(detector.pixel2),
        tuple(detector.shape),
        tuple(detector.max_shape),
        tuple(detector.binning),
    )


@pytest.mark.parametrize("name", ["Pilatus1M", "Eiger2_4M", "Perkin", "Jungfrau4M", "Lambda750k"])
def test_models_are_pyfai_s(name):
    ours, theirs = getattr(detectors, name)(), getattr(pyFAI.detectors, name)()
    assert facts(ours) == facts(theirs)
    if theirs.mask is not None:
        assert_array_equal(ours.mask, theirs.mask)
    for binning in [(2, 2), (1, 1)]:
        ours.binning = theirs.binning = binning
        assert facts(ours)[:3] == facts(theirs)[:3]
        assert ours.mask.shape == ours.shape


def test_every_model_is_a_class():
    names = [name for name in dir(detectors) if name[0].isupper()]
    names = [name for name in names if name not in ("NexusDetector", "SensorConfig")]
    assert len(names) > 50
    for name in names:
        detector = getattr(detectors, name)()
        assert detector.name == name
        if name != "Detector":
            assert tuple(getattr(pyFAI.detectors, name).MAX_SHAPE) == type(detector).MAX_SHAPE
        again = ringlet.detector_factory(name, detector.get_config())
        assert (again.pixel1, again.pixel2) == (detector.pixel1, detector.pixel2)
        assert again.shape in (detector.shape, None)  # some pitches tell no shape
    with pytest.raises(AttributeError, match="unknown detector"):
        detectors.Pilatus7M  # noqa: B018
    with pytest.raises(ringlet.ArgumentError, match="regular grid"):
        ringlet.detector_factory("Cirpad")


def test_a_star_import_brings_the_models():
    names = {}
    exec("from ringlet.detectors import *", names)
    assert names["Pilatus1M"] is detectors.Pilatus1M and "json" not in names


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("binning", (2, 2)),
        ("pixel1", 4e-4),
        ("mask", np.eye(4)),
        ("darkcurrent", np.eye(4)),
        ("flatfield", np.eye(4)),
    ],
)
def test_old_accessors(name, value):
    ours, theirs = (
        module.Detector(1e-4, 1e-4, max_shape=(4, 4)) for module in (detectors, pyFAI.detectors)
    )
    for detector in (ours, theirs):
        getattr(detector, f"set_{name}")(value)
    assert_array_equal(getattr(ours, f"get_{name}")(), getattr(theirs, f"get_{name}")())
    assert facts(ours) == facts(theirs)
    assert not hasattr(ours, "get_factory") and not hasattr(ours, "get__mask")


def test_an_unnamed_detector_is_set_up_step_by_step():
    detector = detectors.Detector(max_shape=np.array([10, 20]))
    assert (detector.pixel1, detector.shape, detector.mask) == (None, (10, 20), None)
    detector.pixel1, detector.pixel2 = 1e-4, np.float64(2e-4)
    detector.binning = 2
    assert facts(detector) == (2e-4, 4e-4, (5, 10), (10, 20), (2, 2))
    detector.pixel1 = 3e-4
    assert detector.get_config() == dict(pixel1=3e-4, pixel2=4e-4, max_shape=(5, 10), orientation=3)
    with pytest.raises(ringlet.ArgumentError, match="orientation 6"):
        detector.orientation = 6
    with pytest.raises(ringlet.ArgumentError, match="x_offset_file"):
        detector.set_config({"x_offset_file": "a.edf"})
    assert detector.orientation == 3 and detector.shape == (5, 10)


def test_gaps_apply_whatever_the_mask():
    ai = ringlet.AzimuthalIntegrator(detector="Pilatus300k")
    ai.mask = np.zeros((619, 487))
    result = ai.integrate1d(np.ones((619, 487)), 1, unit="r_mm", method="no")
    assert result.count == 3 * 195 * 487


def test_a_subclass_s_own_mask_applies():
    class Halved(detectors.Detector):
        MAX_SHAPE = (4, 6)

        def calc_mask(self):
            return np.indices(self.shape)[0] < 2

    ai = ringlet.AzimuthalIntegrator(detector=Halved(1e-3, 1e-3))
    assert ai.integrate1d(np.ones((4, 6)), 1, unit="r_mm", method="no").count == 12


@pytest.mark.parametrize("name", ["DUMMY", "PIXEL_SIZE", "MODULE_GAP", "get_pixel_corners"])
def test_what_a_subclass_would_define_in_vain_raises(name):
    with pytest.raises(ringlet.UnsupportedError, match=name):
        type("Mine", (detectors.Pilatus1M,), {name: 1})


def test_the_markers_of_a_pyfai_subclass_apply():
    members = dict(DUMMY=-2, DELTA_DUMMY=1.5, MAX_SHAPE=(195, 487), __module__=__name__)
    detector = type("Mine", (pyFAI.detectors.Detector,), members)(172e-6, 172e-6)
    frame = np.ones((195, 487), "i4")
    frame[:10], frame[10:20] = -1, -2
    for module in (pyFAI, ringlet):
        ai = module.integrator.azimuthal.AzimuthalIntegrator(detector=detector)
        result = ai.integrate1d(frame, 5, unit="r_mm", method=("no", "csr", "cython"))
        assert result.count.sum() == 175 * 487, module


def test_a_mask_from_a_file():
    np.save("mask.npy", np.eye(4))
    ai = ringlet.AzimuthalIntegrator()
    ai.maskfile = "mask.npy"
    assert_array_equal(ai.mask, np.eye(4))
    np.save("two.npy", np.ones((2, 4, 4)))
    with pytest.raises(ringlet.FileError, match="2 frames"):
        ai.maskfile = "two.npy"
