import numpy as np
import pyFAI.integrator.azimuthal
import pytest
import ringlet
from helpers import noise, square

GEOMETRY = dict(
    dist=0.08, poni1=0.0212, poni2=0.0287, rot1=0.1, pixel1=5e-4, pixel2=4e-4, wavelength=1e-10
)
SHAPE = (90, 130)
ONE_BIN = dict(npt=1, unit="r_mm", method="no", correctSolidAngle=False)


def spotty(*count):
    random = np.random.default_rng(3)
    frames = noise(*count, *SHAPE)
    return frames + (random.random(frames.shape) < 0.02) * random.integers(
        0, 150, frames.shape, np.uint16
    )


def both():
    return ringlet.AzimuthalIntegrator(**GEOMETRY), pyFAI.integrator.azimuthal.AzimuthalIntegrator(
        **GEOMETRY
    )


def plain_clip(s, n, variance, by_spread, threshold, rounds):
    for _ in range(rounds):
        mean = s.sum() / n.sum()
        spread = np.sum((s - mean * n) ** 2 if by_spread else variance)
        limit = max(threshold, (2 * np.log(max(len(s), 3) / (2 * np.pi) ** 0.5)) ** 0.5)
        kept = np.abs(s / n - mean) <= limit * (spread / np.sum(n**2)) ** 0.5
        s, n, variance = s[kept], n[kept], variance[kept]
    return len(s), s.sum() / n.sum(), np.sum((s - s.sum() / n.sum() * n) ** 2), variance.sum()


@pytest.mark.parametrize(("model", "rounds"), [("poisson", 5), ("azimuthal", 2), ("hybrid", 5)])
def test_sigma_clipping_equals_a_plain_loop(device, model, rounds):
    ours, _ = both()
    frames, dark = spotty(5), np.full(SHAPE, 3.0)
    frames[3, 10:13, 60:70] = 65535
    options = dict(npt=12, error_model=model, thres=3, max_iter=rounds, dark=dark, device=device)
    clipped = ours.sigma_clip(frames, radial_range=(2, 20), **options)
    bins = np.floor((ours.center_array(SHAPE, unit="q_nm^-1") - 2) / 1.5)
    for k in range(12):
        inside = (bins == k) & (frames[3] < 65535)
        raw = frames[3][inside].astype(float)
        count, mean, spread, variance = plain_clip(
            raw - 3, ours.solidAngleArray(SHAPE)[inside], raw, model != "poisson", 3, rounds
        )
        assert clipped.count[3, k] == count < inside.sum()
        assert clipped.intensity[3, k] == pytest.approx(mean, rel=1e-5)
        assert clipped.sum_variance[3, k] == pytest.approx(
            spread if model == "azimuthal" else variance, rel=1e-4
        )
    alone = ours.sigma_clip(frames[3], radial_range=(2, 20), **options)
    assert np.array_equal(alone.sigma, clipped.sigma[3])


def test_sigma_clipping_is_pyfai_s():
    found, expected = (ai.sigma_clip(spotty(), 30, error_model="poisson") for ai in both())
    assert np.array_equal(found.count, expected.count)
    assert np.allclose(found.intensity, expected.intensity, rtol=1e-5)
    assert np.allclose(found.sigma, expected.sigma, rtol=1e-5)


@pytest.mark.parametrize("model", [None, "poisson", "counts", "azimuthal", "hybrid"])
def test_one_hot_pixel_does_not_empty_its_bin(model):
    frame = np.ones((32, 32))
    frame[3, 4] = 1e6
    clipped = square(32).sigma_clip(frame, error_model=model, **ONE_BIN)
    assert (clipped.count[0], clipped.intensity[0]) == (1023, 1)


@pytest.mark.parametrize("percentile", [50, 10, (20, 70)], ids=str)
def test_percentiles_are_pyfai_s(device, percentile):
    ours, peer = both()
    options = dict(percentile=percentile, error_model="poisson", method=("no", "csr", "cython"))
    found = ours.medfilt1d_ng(spotty(), 30, device=device, **options)
    expected = peer.medfilt1d_ng(spotty(), 30, **options)
    full = ours.integrate1d(spotty(), 30, method="no").count > 20
    assert np.allclose(found.intensity[full], expected.intensity[full], rtol=1e-5)
    # pyFAI's sigma is that of the kept pixels, whose spread is still given.
    assert np.allclose(found.std[full], expected.std[full], rtol=1e-4)


def test_the_median_of_split_pixels_is_pyfai_s():
    found, expected = (ai.medfilt1d_ng(spotty(), 30) for ai in both())
    assert np.allclose(found.intensity[1:-1], expected.intensity[1:-1], rtol=2e-4)


@pytest.mark.parametrize("precision", ["single", "double"])
def test_percentiles_of_equal_and_negative_values(precision):
    frame = np.array([-7.5, -2, -2, -2, 0, 0, 0, 0, 0, 1, 1, 1, 4, 9, 1e30, np.nan]).reshape(4, 4)
    for percentile, count, mean in [
        (0, 1, -7.5),
        (20, 3, -2),
        (50, 5, 0),
        (100, 1, 1e30),
        ((20, 70), 7, -1 / 7),
    ]:
        found = square().medfilt1d_ng(frame, percentile=percentile, precision=precision, **ONE_BIN)
        assert (found.count[0], found.intensity[0]) == pytest.approx((count, mean)), percentile
    assert not square().medfilt1d_ng(np.full((4, 4), np.nan), **ONE_BIN).count.any()


def test_two_pixels_that_each_pass_a_quantile_are_averaged():
    found = square(2).medfilt1d_ng(
        np.array([[2.0, 6], [np.nan] * 2]), percentile=(20, 80), **ONE_BIN
    )
    assert found.intensity[0] == 4


@pytest.mark.parametrize("model", [None, "poisson", "counts", "azimuthal", "hybrid"])
@pytest.mark.parametrize(("dtype", "unit"), [("u2", 1), ("f4", 1), ("f4", 0.01)])
def test_clipping_keeps_rare_photons_and_drops_a_spot(model, dtype, unit):
    frame = np.random.default_rng(0).poisson(0.01, (64, 64))
    frame[0, :3] = 0
    total, frame[0, :3] = frame.sum(), 500 / unit
    found = square(64).sigma_clip((frame * unit).astype(dtype), error_model=model, **ONE_BIN)
    assert found.count[0] == 4093
    assert found.intensity[0] == pytest.approx(unit * total / 4093)


@pytest.mark.parametrize("model", ["poisson", "azimuthal", "hybrid"])
@pytest.mark.parametrize("outlier", [4e9, 1e30])
def test_a_huge_outlier_clips_as_if_it_were_masked(model, outlier):
    frames = noise(8, 32, 32, dtype=np.float32)
    frames[:, 3, 4] = outlier
    found = square(32).sigma_clip(frames, error_model=model, **ONE_BIN)
    expected = square(32).sigma_clip(frames, error_model=model, mask=frames[0] > 1e9, **ONE_BIN)
    assert np.array_equal(found.count, expected.count)
    assert np.allclose(found.sigma, expected.sigma, rtol=1e-4)


def test_clipping_floats_does_not_depend_on_their_unit():
    ours, _ = both()
    counts, small = (ours.sigma_clip(spotty() * unit, 12, thres=3) for unit in (1.0, 2.0**-10))
    assert np.array_equal(counts.count, small.count)


@pytest.mark.parametrize("model", ["poisson", "azimuthal"])
@pytest.mark.parametrize("percentile", [50, (20, 80)], ids=str)
def test_sigmas_do_not_depend_on_the_batch(device, model, percentile):
    ours, _ = both()
    frames = np.random.default_rng(0).poisson(np.geomspace(0.1, 1e4, 18), (*SHAPE, 18))
    frames = np.moveaxis(frames, 2, 0).astype("u2")
    options = dict(npt=9, percentile=percentile, error_model=model, device=device)
    together = ours.medfilt1d_ng(frames, **options)
    for k in (0, 7, 17):
        assert np.array_equal(ours.medfilt1d_ng(frames[k], **options).sigma, together.sigma[k])


def test_quantiles_of_smooth_and_empty_frames_have_the_sigma_of_their_model():
    def sigma(value, percentile, model="poisson"):
        frame, options = np.full((32, 32), value), dict(percentile=percentile, error_model=model)
        return square(32).medfilt1d_ng(frame, **options, **ONE_BIN).sigma[0]

    assert sigma(100, 50) == pytest.approx((np.pi / 2) ** 0.5 * 10 / 32, rel=1e-3)
    assert sigma(100, (0, 100)) == pytest.approx(10 / 32, rel=1e-2)
    assert sigma(0, 50) == sigma(0, (20, 80)) == pytest.approx(1 / 1024)
    assert sigma(0, 50, "counts") == 0
    assert sigma(100, 50, "azimuthal") < 1e-6


def test_senseless_limits_are_refused():
    with pytest.raises(ringlet.ArgumentError, match="within 0 to 1"):
        square().medfilt1d_ng(np.ones((4, 4)), percentile=150)
    with pytest.raises(ringlet.ArgumentError, match="0 or more"):
        square().sigma_clip(np.ones((4, 4)), thres=-1)
