"""The same calls go to Ringlet and to pyFAI. RINGLET_SEEDS sets how many random ones there are."""

import inspect
import json
import os

import fabio
import numpy as np
import pyFAI
import pytest
import ringlet
from helpers import DEVICES, noise, real_data
from pyFAI.integrator.azimuthal import AzimuthalIntegrator as PeerIntegrator

SEEDS = int(os.environ.get("RINGLET_SEEDS", 150))
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8", ">u2", ">f4"]
UNITS = [
    "q_nm^-1", "q_A^-1", "2th_deg", "2th_rad", "r_mm", "r_m", "d*2_nm^-2", "d*2_A^-2", "qx_nm^-1",
    "qy_nm^-1", "log(1+q.nm)_None", "log(1+q.A)_None", "arcsinh(q.nm)_None", "arcsinh(q.A)_None",
]  # fmt: skip
# These are infinite at the beam or jump at the cut, so they get a geometry with neither in view.
OFF_BEAM_UNITS = ["d_A", "d_nm", "log10(q.m)_None", "log(q.nm)_None", "chi_deg", "chi_rad"]
# In the others pyFAI strays from the pixels' true shares, or float32 is too coarse for it.
COMPARABLE_SPLITS = {
    "chi_deg": ["no", "bbox"],
    "chi_rad": ["no", "bbox"],
    "qx_nm^-1": ["no"],
    "qy_nm^-1": ["no"],
    "log10(q.m)_None": ["bbox", "full"],
}
METHODS = {
    "no": [
        "nosplit_csr",
        ("no", "csr", "cython"),
        ("no", "csc", "cython"),
        ("no", "lut", "cython"),
    ],
    "bbox": ["csr", "lut", "bbox", ("bbox", "csr", "cython"), ["bbox", "csc", "cython"]],
    "full": ["full_csr", "splitpixel", ("full", "csr", "cython"), ("full", "csc", "cython")],
}


def random_geometry(random, off_beam=False):
    shape = tuple(int(side) for side in random.integers(130, 200, 2))
    pixels = random.uniform(50e-6, 200e-6, 2)
    detector = dict(pixel1=pixels[0], pixel2=pixels[1])
    orientation = int(random.integers(0, 5))
    if orientation not in (0, 3):  # pyFAI flips only some of its arrays unless it knows the shape
        detector = dict(detector=pyFAI.detectors.Detector(*pixels, max_shape=shape))
    if random.random() < 0.3:
        shape, pixels, detector = (195, 487), (172e-6, 172e-6), dict(detector="Pilatus100k")
    size = np.multiply(shape, pixels)
    centre = random.uniform(-0.9, -0.4, 2) if off_beam else random.uniform(-0.1, 1.1, 2)
    tilt = 0.03 if off_beam else 0.3
    return shape, detector | dict(
        dist=size.min() * random.uniform(1.5, 4),
        poni1=centre[0] * size[0],
        poni2=centre[1] * size[1],
        rot1=random.uniform(-tilt, tilt),
        rot2=random.uniform(-tilt, tilt),
        rot3=random.uniform(-0.2, 0.2) if off_beam else random.uniform(-3, 3),
        wavelength=random.uniform(0.2e-10, 1.6e-10),
        orientation=orientation,
    )


def random_call(seed):
    random = np.random.default_rng(seed)

    def pick(choices):
        return choices[random.integers(len(choices))]

    def maybe(chance=0.4):
        return random.random() < chance

    unit = pick(UNITS + OFF_BEAM_UNITS)
    split = pick(COMPARABLE_SPLITS.get(unit, list(METHODS)))
    shape, geometry = random_geometry(random, unit in OFF_BEAM_UNITS)
    rows, columns = np.indices(shape)
    frame = random.poisson(40 + 25 * np.sin(rows / 9) * np.cos(columns / 13)).astype(pick(TYPES))
    options = dict(npt=int(random.integers(20, 45)), unit=unit, method=pick(METHODS[split]))
    if maybe():
        options["mask"] = (random.random(shape) < 0.2).astype(pick(["?", "i1", "u1", "i4", "f4"]))
    if maybe():
        options["dark"] = random.uniform(3, 9, shape).astype(pick(["f4", "f8"]))
    if maybe():
        options["flat"] = random.uniform(0.7, 1.3, shape).astype(pick(["f4", "f8"]))
    if maybe(0.2):
        options["absorption"] = random.uniform(0.8, 1, shape)
    if maybe():
        options["polarization_factor"] = random.uniform(-1, 1)
    if maybe():
        options["correctSolidAngle"] = False
    if maybe():
        options["normalization_factor"] = random.uniform(0.1, 50)
    if maybe():
        options |= dict(dummy=40, delta_dummy=pick([None, 0.5, 2.5]))
    errors = pick([None, "poisson", "floored", "variance", "azimuthal"])
    if errors == "variance":
        options["variance"] = random.uniform(1, 60, shape)
    else:
        options["error_model"] = errors
    centres = ringlet.AzimuthalIntegrator(**geometry).center_array(shape, unit)
    if maybe():
        options["radial_range"] = tuple(np.quantile(centres, [0.15, 0.9]))
    # pyFAI takes a split pixel whole into a sector, on purpose unlike Ringlet.
    if split == "no" and maybe() and not unit.startswith("chi"):
        azimuths = ringlet.AzimuthalIntegrator(**geometry).center_array(shape, "chi_deg")
        options["azimuth_range"] = tuple(np.quantile(azimuths, [0.1, 0.8]))
    return geometry, frame, split, options


def peer_result(geometry, frame, split, options):
    """pyFAI's answer, asked for in a way that avoids two of its weaknesses."""
    frame = frame.astype(frame.dtype.newbyteorder("="))
    peer = PeerIntegrator(**geometry)
    if options.get("error_model") == "floored":
        options = options | dict(error_model="poisson")
    # With a dummy, the azimuthal errors of its look-up table are NaN.
    if options.get("error_model") == "azimuthal" and "dummy" in options:
        options = options | dict(method=(split, "csr", "cython"))
    if options["unit"] != "log10(q.m)_None":
        result = peer.integrate1d(frame, **options)
        return result.radial, result
    # Near 11, float32 misplaces a pixel's corners by 0.3% of its width. The natural logarithm in
    # nm⁻¹ has the same bins, and is resolved better.
    options = options | dict(unit="log(q.nm)_None")
    if "radial_range" in options:
        options["radial_range"] = [(end - 9) * np.log(10) for end in options["radial_range"]]
    result = peer.integrate1d(frame, **options)
    return result.radial / np.log(10) + 9, result


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_calls(seed):
    geometry, frame, split, options = random_call(seed)
    device = DEVICES[seed // 10 % len(DEVICES)] if seed % 10 == 0 else "cpu"
    ours = ringlet.AzimuthalIntegrator(**geometry).integrate1d(frame, **options, device=device)
    radial, theirs = peer_result(geometry, frame, split, options)

    assert len(ours) == len(theirs)
    assert np.abs(ours.radial - radial).max() <= 2e-6 * np.abs(radial).max()
    filled = theirs.count >= 20
    # pyFAI credits the outer bins with what lies beyond a range.
    filled[[0, 1, -2, -1]] = False
    # Unsplit, a pixel on an edge falls either way, as pyFAI rounds positions to float32.
    kept = filled & (ours.count == theirs.count) if split == "no" else filled
    assert filled.sum() >= 5 and kept.sum() >= 0.75 * filled.sum()
    assert np.abs(ours.count - theirs.count)[filled].max() <= 2 + 1e-3 * theirs.count.max()

    tolerance = 1e-3 if split == "full" else 2e-4
    names = ["intensity", "count", "sum_signal", "sum_normalization"]
    for name in names:
        np.testing.assert_allclose(
            getattr(ours, name)[kept], getattr(theirs, name)[kept], tolerance, err_msg=name
        )
    if options.get("error_model") == "azimuthal":
        # pyFAI's running variance depends on the order of the pixels.
        assert np.median(ours.sigma[kept] / theirs.sigma[kept]) == pytest.approx(1, abs=0.15)
    elif len(ours) == 3:
        np.testing.assert_allclose(ours.sigma[kept], theirs.sigma[kept], tolerance)
        np.testing.assert_allclose(ours.sum_variance[kept], theirs.sum_variance[kept], tolerance)
        np.testing.assert_allclose(ours.std[kept], theirs.std[kept], tolerance)


def assert_close(found, expected):
    """pyFAI places pixels in float32."""
    np.testing.assert_allclose(found, expected, 0, 1e-6 * np.abs(expected).max())


@pytest.mark.parametrize("unit", ["qx_nm^-1", "qy_nm^-1"])
@pytest.mark.parametrize(("split", "tolerance"), [("bbox", 5e-3), ("full", 5e-4)])
def test_where_pyfai_is_no_guide_small_pixels_are(unit, split, tolerance):
    def integrator(parts):
        sizes = dict(pixel1=1e-4 / parts, pixel2=1.5e-4 / parts, orientation=1)
        return ringlet.AzimuthalIntegrator(
            0.02, 4e-3, 5e-3, 0.1, 0.2, 0.7, **sizes, wavelength=1e-10
        )

    edges = np.linspace(-6, 6, 9) + np.median(integrator(1).center_array((80, 80), unit))
    shares = np.histogram(integrator(16).center_array((1280, 1280), unit), edges)[0] / 256
    method = (split, "csr", "cython")
    result = integrator(1).integrate1d(np.ones((80, 80)), edges, unit=unit, method=method)
    np.testing.assert_allclose(result.count, shares, tolerance)


def test_where_float32_is_too_coarse_float64_is_the_guide():
    random = np.random.default_rng(0)
    shape, geometry = random_geometry(random, off_beam=True)
    peer, (rows, columns) = PeerIntegrator(**geometry), np.indices(shape).reshape(2, -1)

    def position(down, right):
        z, y, x = peer.calc_pos_zyx(d1=rows + down, d2=columns + right, use_cython=False)
        return np.log10(4 * np.pi * np.sin(np.arctan2(np.hypot(x, y), z) / 2) / peer.wavelength)

    centres = position(0.0, 0.0)
    corners = [position(down, right) for down in (-0.5, 0.5) for right in (-0.5, 0.5)]
    reach = np.abs(corners - centres).max(axis=0)
    edges = np.linspace(*np.quantile(centres, [0.15, 0.9]), 40)
    shares = np.diff(np.clip((edges[:, None] - centres + reach) / (2 * reach), 0, 1), axis=0)

    variance = random.uniform(1, 60, shape)
    ai = ringlet.AzimuthalIntegrator(**geometry)
    options = dict(data=np.ones(shape), npt=edges, unit="log10(q.m)_None", variance=variance)
    unsplit = ai.integrate1d(**options, method="no")
    np.testing.assert_array_equal(unsplit.count, np.histogram(centres, edges)[0])
    result = ai.integrate1d(**options)
    np.testing.assert_allclose(result.count, shares.sum(axis=1), 1e-6)
    np.testing.assert_allclose(result.sum_variance, shares**2 @ variance.ravel(), 1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_per_pixel_arrays_and_fit2d(seed):
    shape, geometry = random_geometry(np.random.default_rng(seed))
    ours, theirs = ringlet.AzimuthalIntegrator(**geometry), PeerIntegrator(**geometry)
    for name in ("qArray", "twoThetaArray", "rArray", "rd2Array", "solidAngleArray"):
        assert_close(getattr(ours, name)(shape), getattr(theirs, name)(shape))
    turn = ours.chiArray(shape) - theirs.chiArray(shape)
    assert np.abs(np.angle(np.exp(1j * turn)) * ours.rArray(shape)).max() < 1e-8
    for unit, scale in [("2th_deg", False), ("q_A^-1", True), ("q_A^-1", False), ("r_mm", False)]:
        found, expected = (ai.center_array(shape, unit, scale) for ai in (ours, theirs))
        assert_close(found, expected)
    np.testing.assert_allclose(
        ours.polarization(shape, 0.9, 0.3), theirs.polarization(shape, 0.9, 0.3), 1e-5
    )
    np.testing.assert_allclose(
        ours.solidAngleArray(shape, 2, True), theirs.solidAngleArray(shape, 2, True), 1e-6
    )

    found, expected = ours.getFit2D(), dict(theirs.getFit2D())
    assert list(found) == list(expected)
    for key in expected.keys() - {"detector", "splinefile"}:
        assert found[key] == pytest.approx(expected[key], rel=1e-9), key
    ours.setFit2D(**expected)
    theirs.setFit2D(**expected)
    assert ours.param == pytest.approx(tuple(theirs.param), abs=1e-9)
    assert ours.wavelength == pytest.approx(theirs.wavelength)


def test_functions_of_pixel_indices():
    geometry = dict(dist=0.1, poni1=0.01, rot2=0.2, detector="Pilatus100k", wavelength=1e-10)
    rows, columns = np.array([0, 3.25, 150]), np.array([-0.5, 7, 400.5])
    for name in ("tth", "qFunction", "rFunction", "chi"):
        found = getattr(ringlet.AzimuthalIntegrator(**geometry), name)(rows, columns)
        np.testing.assert_allclose(found, getattr(PeerIntegrator(**geometry), name)(rows, columns))


@pytest.mark.parametrize("name", ["__init__", "integrate1d", "setFit2D", "center_array"])
def test_arguments_have_the_same_names_order_and_defaults(name):
    def described(kind):
        parameters = inspect.signature(getattr(kind, name)).parameters.values()
        return [(each.name, str(each.default)) for each in parameters]

    expected = described(PeerIntegrator)
    assert described(ringlet.AzimuthalIntegrator)[: len(expected)] == expected


def test_results_have_the_same_attributes():
    geometry = dict(dist=0.1, detector="Pilatus100k", wavelength=1e-10)
    frame = noise(195, 487)
    options = dict(error_model="poisson", dark=frame * 0, polarization_factor=0.5, metadata="text")
    ours = ringlet.AzimuthalIntegrator(**geometry).integrate1d(frame, 9, **options)
    theirs = PeerIntegrator(**geometry).integrate1d(frame, 9, **options)
    names = [name for name in dir(theirs) if name[0].islower() and name != "index"]
    names = [name for name in names if not callable(getattr(theirs, name))]
    assert len(names) > 25
    for name in names:
        found, expected = getattr(ours, name), getattr(theirs, name)
        if name == "poni":
            assert found.get_config() == expected.as_dict() | {"poni_version": 2.1}
        elif name == "method":
            assert found == expected.method[1:]
        elif name == "unit":
            assert (found.name, found.scale) == (expected.name, expected.scale)
        elif isinstance(expected, np.ndarray):
            np.testing.assert_allclose(found, expected, 2e-4, err_msg=name)
        elif name != "compute_engine":
            assert found == expected, name


SPELLINGS = [
    "csr", "lut", "bbox", "BBox", "splitbbox", "splitpixel", "full_csr", "full_lut", "cython",
    "numpy", "python", "nosplit_csr", "csr_nosplit", "csc", "full", "no", "histogram", None,
    ("pseudo", "histogram", "cython"), ("*", "csr", "*"), (None, "csr", None),
    (1, "full", "csr", "cython", None),
]  # fmt: skip


@pytest.mark.parametrize("method", SPELLINGS)
def test_a_method_means_the_same_splitting(method):
    ours = ringlet.AzimuthalIntegrator(pixel1=1e-3, pixel2=1e-3)
    theirs = PeerIntegrator(pixel1=1e-3, pixel2=1e-3)
    options = dict(data=noise(8, 8), npt=3, unit="r_mm")
    expected = theirs.integrate1d(**options, method=method).method
    assert ours.integrate1d(**options, method=method).method.split == expected.split
    assert ours.integrate1d(**options, method=expected).method.split == expected.split


@pytest.mark.parametrize("model", ["Poisson", "poiss", "azim", "hyb", "no", "none", "", None, 2])
def test_an_error_model_is_spelled_the_same(model):
    assert ringlet.containers.ErrorModel.parse(model) == pyFAI.containers.ErrorModel.parse(model)


def test_each_reads_the_other_s_geometry():
    geometry = dict(dist=0.2, poni1=0.01, rot1=0.1, rot3=-1, wavelength=7e-11, orientation=2)
    for detector in ("Eiger2_4M", "Perkin", "Pilatus 1M"):
        ours = ringlet.AzimuthalIntegrator(**geometry, detector=detector)
        theirs = PeerIntegrator(**geometry, detector=detector)
        ours.save("ours.poni")
        theirs.save("theirs.poni")
        assert pyFAI.load("ours.poni").get_config() == theirs.get_config()
        assert pyFAI.load(ours.get_config()).get_config() == theirs.get_config()
        for source in ("theirs.poni", theirs, theirs.get_config(), theirs.getPyFAI()):
            assert ringlet.load(source) == ours


def test_pyfai_s_objects_are_taken():
    detector = pyFAI.detectors.Eiger1M()
    detector.mask[5:9] = 1
    detector.flatfield = np.full(detector.shape, 2, "f4")
    frame = noise(*detector.shape)
    options = dict(
        unit=pyFAI.units.TTH_DEG,
        error_model=pyFAI.containers.ErrorModel.POISSON,
        polarization_factor=pyFAI.containers.PolarizationDescription(0.9, 0.4),
    )
    ours = ringlet.AzimuthalIntegrator(0.05, detector=detector).integrate1d(frame, 20, **options)
    theirs = PeerIntegrator(0.05, detector=detector).integrate1d(frame, 20, **options)
    np.testing.assert_allclose(ours, theirs, 2e-4)

    binned = pyFAI.detectors.Detector(1e-4, 2e-4, max_shape=(10, 20))
    binned.binning = (2, 2)
    taken = ringlet.detector_factory(binned)
    assert (taken.pixel1, taken.pixel2, taken.shape) == (2e-4, 4e-4, (5, 10))
    with pytest.raises(ringlet.UnsupportedError, match="four corners"):
        ringlet.detector_factory(pyFAI.detectors.Pixirad1())


@pytest.mark.parametrize("case", ["ceo2-pilatus1m-dioptas", "waxs-eiger2-xeuss-edf"])
def test_a_script_on_real_frames(case):
    folder = real_data() / "cases" / case
    arguments = json.loads((folder / "case.json").read_text())["arguments"]
    name, poni = folder / arguments[0], folder / arguments[arguments.index("--poni") + 1]
    frame = fabio.open(str(name)).data
    np.testing.assert_array_equal(ringlet.open(name).data, frame)
    ours, theirs = (
        module.load(poni).integrate1d(frame, 500, error_model=model, mask=frame < 0)
        for module, model in ((ringlet, "floored"), (pyFAI, "poisson"))
    )
    kept = theirs.count >= 20
    kept[[0, -1]] = False
    assert kept.mean() > 0.8
    np.testing.assert_allclose(np.array(ours)[:, kept], np.array(theirs)[:, kept], 2e-4, 1e-4)
