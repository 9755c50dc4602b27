import numpy as np
import pyFAI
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
    assert len(names) > 50
    for name in names:
        detector = getattr(detectors, name)()
        assert detector.name == name
        again = ringlet.detector_factory(name, detector.get_config())
        assert (again.pixel1, again.pixel2) == (detector.pixel1, detector.pixel2)
        assert again.shape in (detector.shape, None)  # some pitches tell no shape
    with pytest.raises(AttributeError, match="unknown detector"):
        detectors.Pilatus7M  # noqa: B018
    with pytest.raises(ringlet.ArgumentError, match="regular grid"):
        ringlet.detector_factory("ImXPadS140")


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


def test_a_mask_from_a_file():
    np.save("mask.npy", np.eye(4))
    ai = ringlet.AzimuthalIntegrator()
    ai.maskfile = "mask.npy"
    assert_array_equal(ai.mask, np.eye(4))
    np.save("two.npy", np.ones((2, 4, 4)))
    with pytest.raises(ringlet.FileError, match="2 frames"):
        ai.maskfile = "two.npy"
