import copy
import pickle

import numpy as np
import pyFAI
import pytest
import ringlet
from helpers import RINGS, noise, square

GEOMETRY = dict(dist=0.1, poni1=0.01, poni2=0.04, wavelength=1e-10, detector="Pilatus100k")
FRAMES = [noise(195, 487, dtype=np.int32) * 3, noise(195, 487, dtype=np.int32, seed=1)]
COUNTED = RINGS | dict(error_model="poisson")


def flat(value, *frames, **options):
    return square().integrate1d(np.full((*frames, 4, 4), float(value)), **COUNTED | options)


@pytest.mark.parametrize("model", [None, "poisson"])
@pytest.mark.parametrize("sizes", [(20,), (20, 4)])
@pytest.mark.parametrize(
    "operation",
    [
        lambda a, b: a + b,
        lambda a, b: a - b,
        lambda a, b: a.union(b),
        lambda a, b: a.renormalize(4),
    ],
    ids=["sum", "difference", "union", "renormalize"],
)
def test_results_combine_as_pyfai_s(model, sizes, operation):
    def combined(module):
        integrate = getattr(module.load(GEOMETRY), f"integrate{len(sizes)}d")
        ranges = dict(radial_range=(1, 5), azimuth_range=(-180, 180))
        options = dict(error_model=model, method=("no", "csr", "cython"), **ranges)
        return operation(*(integrate(frame, *sizes, **options) for frame in FRAMES))

    ours, theirs = combined(ringlet), combined(pyFAI)
    assert (type(ours).__name__, len(ours)) == (type(theirs).__name__, len(theirs))
    same = ours.count == theirs.count
    assert same.mean() > 0.8
    names = ["intensity", "sum_signal", "sum_normalization"]
    for name in names + (["sigma", "std", "sum_variance"] if model else []):
        np.testing.assert_allclose(getattr(ours, name)[same], getattr(theirs, name)[same], 1e-4)


def test_a_background_with_its_own_monitor_is_taken_off_each_frame():
    sample = flat(100, 2, normalization_factor=[1, 2])
    net = sample - pickle.loads(pickle.dumps(flat(64, normalization_factor=4)))
    assert net.intensity[:, 0] == pytest.approx([84, 34])
    assert net.sigma[:, 0] == pytest.approx(np.hypot([5, 2.5], 1))
    assert (flat(64) - sample).intensity[:, 0] == pytest.approx([-36, 14])
    assert sample.renormalize([4, 4]).intensity[:, 0] == pytest.approx([25, 25])


def test_in_place_forms_change_only_the_left_side():
    a = same = flat(100)
    b, before = flat(36), copy.deepcopy(a)
    a -= b
    assert a is same and (a.intensity[0], a.sigma[0]) == pytest.approx((64, 136**0.5 / 2))
    a += b
    assert a.renormalize(2, copy=False) is same and a.intensity[0] == 50
    assert (b.intensity[0], before.intensity[0], before.sum_signal[0]) == (36, 100, 400)


def test_a_sum_of_many_has_the_floor_once_and_no_bin_that_one_lacks():
    assert sum([flat(0)] * 9).sigma[0] == flat(0).union(flat(0)).sigma[0] * 2 == 0.25
    outer = np.ones((4, 4))
    outer[1:3, 1:3] = 0
    net = flat(9) - flat(4, mask=1 - outer)
    assert (list(net.intensity), list(net.count)) == ([0, 5, 5], [0, 8, 4])


def test_medians_subtract_with_their_own_sigmas():
    a, b = (ringlet.load(GEOMETRY).medfilt1d_ng(x, 9, error_model="poisson") for x in FRAMES)
    assert (a - b).intensity == pytest.approx(a.intensity - b.intensity)
    assert (a - b).sigma == pytest.approx(np.hypot(a.sigma, b.sigma))


def test_covariances_follow():
    options = dict(npt=5, error_model="poisson", covariance=True)
    a, b, both = (square(8).integrate1d(np.full((8, 8), x), **options) for x in (30, 10, 40))
    assert (a - b).covariance == pytest.approx(both.covariance)
    assert a.union(b).covariance == pytest.approx(both.covariance / 4)
    assert both.renormalize(2).covariance == pytest.approx(both.covariance / 4)


@pytest.mark.parametrize("model", ["poisson", "azimuthal"])
def test_the_rows_of_a_cake_add_up_to_the_pattern(model):
    options = dict(method="no", error_model=model, correctSolidAngle=False)
    frames, ai = np.array(FRAMES), ringlet.load(GEOMETRY)
    found, expected = (
        ai.integrate2d(frames, 9, 7, **options).rebin1d(),
        ai.integrate1d(frames, 9, **options),
    )
    assert found.unit == expected.unit
    for name in ("radial", "intensity", "sigma", "std", "count"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), 1e-5)
    with pytest.raises(ringlet.ArgumentError, match="correlated errors"):
        ai.integrate2d(frames, 9, 7, error_model=model).rebin1d()


def test_azimuthal_errors_of_a_union_hold_the_spread_between():
    a, b = (flat(value, error_model="azimuthal") for value in (2, 4))
    assert a.union(b).std == pytest.approx([1, 1, 1])
    assert a.union(b).calc_spottiness() == pytest.approx((5 / 48) ** 0.5 / 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: a + (1,), "with tuple"),  # noqa: RUF005
        (lambda a: (1,) + a, "with tuple"),  # noqa: RUF005
        (lambda a: a - 1, "with int"),
        (lambda a: a * 2, "renormalize"),
        (lambda a: 2 * a, "renormalize"),
        (lambda a: a + flat(1, npt=4), "different bins"),
        (lambda a: a + flat(1, radial_range=(0, 3.1)), "different bins"),
        (lambda a: a + flat(1, unit="2th_deg"), "unit"),
        (lambda a: a + flat(1, error_model=None), "error_model"),
        (lambda a: a + square().integrate2d(np.ones((4, 4)), 3, 2), "Integrate2dResult"),
        (lambda a: flat(1, 2) + flat(1, 3), "2 and 3 frames"),
    ],
)
def test_what_has_no_meaning_raises(call, message):
    with pytest.raises(TypeError, match=message):
        call(flat(1))
