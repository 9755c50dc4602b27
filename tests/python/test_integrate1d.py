import json
import logging
import pydoc
import re
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pytest
import ringlet
from helpers import DEVICES, INNER, RINGS, noise, script, square
from numpy.testing import assert_allclose, assert_array_equal


def test_a_result_unpacks_and_has_its_sums(device):
    frame = np.full((4, 4), 100, np.uint16)
    result = square().integrate1d(frame, **RINGS, error_model="poisson", device=device)
    radial, intensity, sigma = result
    assert_array_equal(radial, [0.5, 1.5, 2.5])
    assert_array_equal(intensity, [100, 100, 100])
    assert_allclose(sigma, [5, 3.5355339, 5])
    assert_array_equal(result.count, [4, 8, 4])
    assert_array_equal(result.sum_signal, [400, 800, 400])
    assert_array_equal(result.std, [10, 10, 10])
    assert result.compute_engine.split()[0] == device
    assert "3 bins from 0.5 to 2.5 r_mm" in repr(result)

    plain = square().integrate1d(frame, **RINGS, device=device)
    assert len(plain) == 2
    assert plain.sigma is plain.std is plain.sum_variance is None


def test_a_result_is_the_caller_s_own():
    ai, frame = square(), noise(4, 4)
    first = ai.integrate1d(frame, **RINGS, error_model="poisson")
    expected = [*map(np.copy, (*first, first.count))]
    for values in (*first, first.count):
        values *= 0
    ai.dist = 0.3
    assert first.poni.dist == 0.1
    second = square().integrate1d(frame, **RINGS, error_model="poisson")
    assert_array_equal([*second, second.count], expected)


def test_empty_bins_hold_empty():
    ai, options = square(), RINGS | dict(npt=5, radial_range=(0, 5), error_model="poisson")
    assert_array_equal(ai.integrate1d(np.ones((4, 4)), **options).intensity, [1, 1, 1, 0, 0])
    for empty in (-1, np.nan):
        ai.empty = empty
        result = ai.integrate1d(np.ones((4, 4)), **options, dummy=7)
        assert_array_equal([result.intensity[3], result.sigma[3], result.std[4]], [empty] * 3)


def test_a_stack_gives_the_bits_of_a_loop(device):
    ai, stack, variance = square(40), noise(35, 40, 40), noise(35, 40, 40, seed=1)
    factors = np.linspace(1, 3, 35)
    whole = ai.integrate1d(
        stack, 17, variance=variance, normalization_factor=factors, device=device
    )
    assert whole.radial.shape == (17,)
    assert whole.intensity.shape == whole.count.shape == (35, 17)
    for i, frame in enumerate(stack):
        one = ai.integrate1d(
            frame, 17, variance=variance[i], normalization_factor=factors[i], device=device
        )
        assert_array_equal([whole.intensity[i], whole.sigma[i]], one[1:])


def test_stacks_of_one_frame_and_of_none_stay_stacks():
    assert square().integrate1d(noise(1, 4, 4), **RINGS).intensity.shape == (1, 3)
    assert square().integrate1d(noise(0, 4, 4), **RINGS).intensity.shape == (0, 3)


def test_one_variance_serves_a_stack_and_overrides_the_model():
    variance = np.full((4, 4), 16.0)
    result = square().integrate1d(noise(3, 4, 4), **RINGS, variance=variance, error_model="poisson")
    assert_allclose(result.sigma, [[2, 2**0.5, 2]] * 3)
    assert result.error_model is ringlet.containers.ErrorModel.VARIANCE


def test_the_floors_of_counting_errors():
    frame = np.zeros((4, 4), np.int32)
    frame[1, 1] = 1
    assert square().integrate1d(frame, **RINGS, error_model="counts").sigma[0] == 0.25
    assert square().integrate1d(frame, **RINGS, error_model="poisson").sigma[0] == 0.25
    assert square().integrate1d(frame, **RINGS, error_model="hybrid").sigma[0] == 0.25
    assert square().integrate1d(frame, **RINGS, error_model="floored").sigma[0] == 0.5
    assert square().integrate1d(frame, **RINGS, error_model="counts").sigma[1] == 0
    assert square().integrate1d(frame, **RINGS, error_model="poisson").sigma[1] == 0.125


def test_markers_and_overloads():
    frame = np.full((4, 4), 10, np.uint16)
    frame[1, 1], frame[1, 2] = 65535, 12
    result = square().integrate1d(frame, **RINGS)
    assert (result.count[0], result.overloads) == (3, 1)
    assert square().integrate1d(frame, **RINGS, dummy=np.nan).count[0] == 3
    assert square().integrate1d(frame, **RINGS, dummy=11, delta_dummy=1).count[0] == 0
    kept = square().integrate1d(frame, **RINGS, dummy=11, delta_dummy=1, keep_markers=True)
    assert kept.intensity[0] == 65535
    ai = square()
    ai.detector.dummy = 12
    assert ai.integrate1d(frame, **RINGS).sum_signal[0] == 20


def test_double_precision_keeps_large_counts():
    frame, dark = np.full((4, 4), 2**24 + 1, np.uint32), np.full((4, 4), 2**24, np.uint32)
    assert square().integrate1d(frame, **RINGS, dark=dark, precision="double").intensity[0] == 1


def test_ranges_sectors_and_edges():
    ai, frame = square(), np.ones((4, 4))
    for sector, pixels in [((100, 260), 8), ((100, -100), 8), ((0, 360), 16), ((-180, 180), 16)]:
        assert ai.integrate1d(frame, **RINGS, azimuth_range=sector).count.sum() == pixels
    backwards = RINGS | dict(radial_range=np.array([3, 0]))
    assert_array_equal(ai.integrate1d(frame, **backwards).radial, [0.5, 1.5, 2.5])
    edges = RINGS | dict(npt=[0.5, 1, 2, 4], radial_range=None)
    assert_array_equal(ai.integrate1d(frame, **edges).count, [4, 8, 4])


def test_the_detector_s_images_apply_unless_a_call_has_its_own():
    ai, frame = square(), np.full((4, 4), 10.0)
    ai.darkcurrent, ai.flatfield = np.full((4, 4), 2), np.full((4, 4), 4.0)
    ai.mask = np.eye(4)
    result = ai.integrate1d(frame, **RINGS)
    assert_array_equal([result.intensity, result.count], [[2, 2, 2], [2, 8, 2]])
    assert result.has_dark_correction == result.has_mask_applied == "from detector"
    result = ai.integrate1d(frame, **RINGS, flat=np.ones((4, 4)), mask=np.eye(4)[::-1])
    assert_array_equal([result.intensity, result.count], [[0, 8, 0], [0, 8, 0]])


def test_binned_frames_are_taken_with_one_note(caplog):
    ai = ringlet.AzimuthalIntegrator(detector="Apex2")
    fine = ai.integrate1d(np.ones((1024, 1024)), 5, unit="r_mm")
    with caplog.at_level(logging.WARNING):
        coarse = [ai.integrate1d(np.ones((512, 512)), 5, unit="r_mm") for _ in range(2)][0]
    assert_allclose(coarse.radial, fine.radial, 0.01)
    assert len(caplog.messages) == 1 and "240 x 240 µm" in caplog.text


def test_filename_writes_text():
    ai, frame = square(), np.full((4, 4), 100)
    options = RINGS | dict(npt=4, radial_range=(0, 4), error_model="poisson")
    ai.empty = np.nan
    result = ai.integrate1d(frame, **options, filename=Path("x.dat"), metadata={"a": "b\n1 2 3"})
    assert_allclose(np.loadtxt("x.dat").T, result, 1e-7)
    text = Path("x.dat").read_text()
    assert text.startswith("# format: ringlet pattern 1\n")
    assert "# Distance: 0.1\n" in text and '# metadata: {"a": "b\\n1 2 3"}' in text

    Path("a.b").mkdir()
    ai.integrate1d([frame, frame], **options, filename="a.b/y", normalization_factor=[1, 2])
    assert [np.loadtxt(f"a.b/y_000{i}")[0, 1] for i in (0, 1)] == [100, 50]
    with pytest.raises(FileNotFoundError, match="nowhere/x.dat"):
        ai.integrate1d(frame, **options, filename="nowhere/x.dat")


def test_metadata_is_written_in_full():
    metadata = MappingProxyType({"i0": np.float32(2), "angles": np.arange(2000), "in": Path("a")})
    square().integrate1d(np.ones((4, 4)), **RINGS, filename="x.dat", metadata=metadata)
    (text,) = re.findall("# metadata: (.*)", Path("x.dat").read_text())
    assert json.loads(text) == {"i0": 2, "angles": list(range(2000)), "in": "a"}


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        (dict(npt=0), ValueError, "npt must be a whole number"),
        (dict(npt=2.5), ValueError, "npt must be a whole number"),
        (dict(npt=None), TypeError, "npt must be a number"),
        (dict(npt=(100, 360)), ValueError, "3 or more edges"),
        (dict(npt=[0, 1, 2]), ValueError, "already fix the range"),
        (dict(unit="qz_nm^-1"), ValueError, "unknown unit"),
        (dict(method="fast"), ValueError, "unknown method"),
        (dict(method="full_bbox"), ValueError, "unknown method"),
        (dict(method=("bbox", "csr")), ValueError, "method must be"),
        (dict(method=("half", "csr", "cython")), ValueError, "unknown splitting"),
        (dict(method=("no", "csr", "cython", "gpu")), ValueError, "needs the implementation"),
        (dict(method="csr_ocl", device="cpu"), ValueError, "both choose a device"),
        (dict(method=("no", "csr", "opencl", (9, 9))), RuntimeError, "OpenCL"),
        (dict(device="opencl:99"), ringlet.DeviceError, "OpenCL"),
        (dict(device="cuda"), ValueError, "unknown device"),
        (dict(device="cpu,cpu"), ValueError, "several devices"),
        (dict(error_model="gauss"), ValueError, "unknown error model"),
        (dict(error_model="variance"), ValueError, "needs the argument"),
        (dict(variance=np.ones((2, 4, 4))), ValueError, "the variance is 2 frames"),
        (dict(radial_range=(1, np.inf)), ValueError, "must be finite"),
        (dict(radial_range=(1, None)), TypeError, "radial_range"),
        (dict(azimuth_range=90), ValueError, "azimuth_range must be a pair"),
        (dict(delta_dummy=1), ValueError, "needs a dummy"),
        (dict(polarization_factor=True), NotImplementedError, "give a number"),
        (dict(polarization_factor=95), ValueError, "from -1 to 1"),
        (dict(correctSolidAngle=2), ValueError, "True or False"),
        (dict(correctSolidAngle=np.ones((4, 4))), ValueError, "True or False"),
        (dict(normalization_factor=0), ValueError, "normalization factor of 0"),
        (dict(normalization_factor=[1, 2]), ValueError, "each of 1 frames"),
        (dict(mask=np.ones((6, 4))), ValueError, "mask is 6 x 4 pixels, but the frames are 4 x 4"),
        (dict(dark=np.ones((2, 4, 4))), ValueError, "dark must be one image"),
        (dict(flat="flat.tif"), TypeError, "ringlet.open"),
        (dict(filename="x.nxs"), NotImplementedError, "integrate_files"),
        (dict(precision="half"), ValueError, "precision"),
        (dict(npt_azim=360), TypeError, "npt_azim"),
    ],
)
def test_what_is_not_honoured_raises(options, kind, words):
    with pytest.raises(kind, match=words):
        square().integrate1d(np.ones((4, 4)), **RINGS | options)
    assert not list(Path().iterdir())


def test_an_incomplete_geometry_says_what_it_lacks():
    with pytest.raises(ringlet.ArgumentError, match="no wavelength"):
        square(wavelength=None).integrate1d(np.ones((4, 4)), 3)
    with pytest.raises(ringlet.ArgumentError, match="not in metres"):
        square(wavelength=1.54).integrate1d(np.ones((4, 4)), 3)
    with pytest.raises(ringlet.ArgumentError, match="pixel size is not known"):
        ringlet.AzimuthalIntegrator().integrate1d(np.ones((4, 4)), 3)
    with pytest.raises(ringlet.ArgumentError, match="rows and columns are swapped"):
        ringlet.AzimuthalIntegrator(detector="Pilatus100k").integrate1d(np.ones((487, 195)), 3)


@pytest.mark.skipif(len(DEVICES) < 2, reason="there is no OpenCL device")
@pytest.mark.parametrize(
    "method", ["csr_ocl", "ocl_lut_0,0", ("bbox", "csr", "OpenCL", (0, np.int64(0)))]
)
def test_an_opencl_method_runs_on_opencl(method):
    frame = np.zeros((4, 4))
    frame[INNER] = 1
    result = square().integrate1d(frame, 3, unit="r_mm", method=method)
    assert result.compute_engine.startswith("opencl:")
    assert_allclose(result.intensity, square().integrate1d(frame, 3, unit="r_mm").intensity, 1e-6)


def test_without_a_driver_only_opencl_fails(tmp_path):
    source = """
        import numpy, ringlet
        ai = ringlet.AzimuthalIntegrator(pixel1=1e-4, pixel2=1e-4, wavelength=1e-10)
        print(ai.integrate1d(numpy.ones((9, 9)), 1, correctSolidAngle=False).intensity)
        try:
            ai.integrate1d(numpy.ones((9, 9)), 1, method="csr_ocl")
        except ringlet.DeviceError as error:
            print(error)
    """
    lines = script(source, OCL_ICD_VENDORS=str(tmp_path), OCL_ICD_FILENAMES="").splitlines()
    assert lines[0] == "[1.]" and "install" in lines[1]


def test_pyfai_s_imports_have_their_equals():
    from ringlet.azimuthalIntegrator import AzimuthalIntegrator as older
    from ringlet.detectors import Pilatus1M
    from ringlet.integrator.azimuthal import AzimuthalIntegrator as newer

    assert older is newer is ringlet.AzimuthalIntegrator
    assert isinstance(ringlet.detector_factory("pilatus 1m"), Pilatus1M)
    with pytest.raises(AttributeError, match="does not offer"):
        newer().inpainting  # noqa: B018


def test_all_that_is_public_is_documented():
    things = [getattr(ringlet, name) for name in (*ringlet.__all__, "open") if name != "version"]
    for kind in (ringlet.AzimuthalIntegrator, ringlet.FrameFile, ringlet.detectors.Detector):
        members = (getattr(kind, name) for name in dir(kind) if not name.startswith("_"))
        things += [each for each in members if callable(each) or isinstance(each, property)]
    assert [thing for thing in things if not pydoc.getdoc(thing)] == []
