"""Reported sigmas against the scatter over repeated frames."""

import numpy as np
import pytest
import ringlet
from helpers import square
from ringlet.multi_geometry import MultiGeometry

SIDE = 48
RATES = [0.01, 0.1, 1, 10, 100, 1000, 10000]
MODELS = ["poisson", "counts", "azimuthal", "hybrid", "variance"]
# Four rings of 250 to 420 pixels.
BINS = dict(npt=4, unit="r_mm", radial_range=(12, 24))
AVERAGES = {
    "mean": lambda ai, frames, **options: ai.integrate1d(frames, **options),
    "sigma-clip": lambda ai, frames, **options: ai.sigma_clip(frames, **options),
    "median": lambda ai, frames, **options: ai.medfilt1d_ng(frames, **options),
    "trimmed": lambda ai, frames, **options: ai.medfilt1d_ng(
        frames, percentile=(20, 80), **options
    ),
}
FLAT = np.random.default_rng(1).uniform(0.7, 1.3, (SIDE, SIDE))


def detector():
    return square(SIDE, dist=1)


def repeated(means, frames=160, seed=0):
    return np.random.default_rng(seed).poisson(means, (frames, SIDE, SIDE)).astype(np.uint16)


def with_model(model, frames):
    return dict(error_model=model, variance=frames if model == "variance" else None)


def ratio(result):
    """The mean sigma over the scatter, for all bins together."""
    return result.sigma.mean() / result.intensity.std(axis=0, ddof=1).mean()


def study(average, model, frames, **options):
    """That ratio; or None if the average scatters by less than a fiftieth of a count, since it
    all but stays on one whole number."""
    options = BINS | with_model(model, frames) | options
    result = AVERAGES[average](detector(), frames, **options)
    if average in ("mean", "sigma-clip"):
        mean = detector().integrate1d(frames, **options).intensity.mean()
        assert result.intensity.mean() == pytest.approx(mean, rel=0.01)
    elif result.intensity.std(axis=0).mean() < 0.02:
        assert result.sigma.mean() < 0.03
        assert result.sigma.min() > 0 or model not in ("poisson", "hybrid")
        return None
    return ratio(result)


def assert_near_one(ratios):
    measured = {key: value for key, value in ratios.items() if value is not None}
    assert len(measured) >= 0.5 * len(ratios)
    assert not {key: value for key, value in measured.items() if abs(value - 1) > 0.2}


@pytest.mark.parametrize("split", ["no", "bbox"])
@pytest.mark.parametrize("average", AVERAGES)
def test_each_average_and_model(average, split):
    stacks = {rate: repeated(rate) for rate in (0.01, 100, 10000)}
    assert_near_one(
        {
            (model, rate): study(average, model, frames, method=split)
            for model in ("poisson", "azimuthal", "variance")
            for rate, frames in stacks.items()
        }
    )


@pytest.mark.parametrize("average", AVERAGES)
def test_with_a_dark_and_a_flat_on_each_engine(device, average):
    dark = FLAT.T * 2
    frames = repeated(3 * FLAT + dark, 96)
    found = study(average, "poisson", frames, method="bbox", dark=dark, flat=FLAT, device=device)
    assert found == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("average", AVERAGES)
def test_texture_is_no_scatter(average):
    rows, columns = np.indices((SIDE, SIDE)) - (SIDE - 1) / 2
    frames = repeated(100 + 60 * np.cos(4 * np.arctan2(rows, columns) + 0.3))
    assert study(average, "poisson", frames, method="no") == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("planning", ["always", "never"])
def test_frames_with_poses(device, planning):
    frames = repeated(0.02)
    poses = {"rot3": np.repeat([0, np.pi / 2], len(frames) // 2)}
    options = dict(poses=poses, planning=planning, device=device)
    assert study("mean", "poisson", frames, **options) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("rate", [0.01, 100])
def test_sums_merges_wider_bins_and_cakes(rate):
    """At the lower rate most fine bins of a frame are empty, and a floor must not add up."""
    ai, frames = detector(), repeated(rate, 800)
    options = BINS | dict(error_model="poisson", method="bbox")
    fine = options | dict(npt=48)
    np.save("a.npy", frames)
    several = MultiGeometry([ai] * 8, "r_mm", BINS["radial_range"])
    cake = ai.integrate2d(frames, options.pop("npt"), 2, **options)
    parts = [ai.integrate1d(part, **fine) for part in np.split(frames, 8)]
    ratios = {
        "sum": ratio(ai.integrate_files("a.npy", sum_frames=8, device="cpu", **fine)),
        "added": ratio(sum(parts)),
        "merged": ratio(several.integrate1d(np.split(frames, 8), 48, error_model="poisson")),
        "rebinned": ratio(ai.integrate1d(frames, covariance=True, **fine).rebin(12)),
        "cake": ratio(cake),
    }
    assert_near_one(ratios)


@pytest.mark.parametrize("rate", [0.01, 100])
def test_covariances(rate):
    options = BINS | dict(npt=24, error_model="poisson", covariance=True)
    result = detector().integrate1d(repeated(rate, 400), **options)
    seen = np.diagonal(np.cov(result.intensity.T), 1)
    assert result.covariance[:, 0, :-1].mean() == pytest.approx(seen.mean(), rel=0.2)


def test_a_large_cake_has_the_floor_on_each_engine(device):
    options = dict(unit="r_mm", method="no", correctSolidAngle=False, error_model="poisson")
    cake = detector().integrate2d(np.zeros((SIDE, SIDE), "u2"), 128, 256, device=device, **options)
    assert np.allclose(cake.sigma * cake.count, cake.count > 0)


@pytest.mark.slow
@pytest.mark.parametrize("has_flat", [False, True], ids=["plain", "flat"])
@pytest.mark.parametrize("split", ["no", "bbox", "full"])
@pytest.mark.parametrize("average", AVERAGES)
def test_the_whole_grid(device, average, split, has_flat):
    """With -s it prints the ratios, of which docs/integration.md has the extremes."""
    options = dict(method=split, flat=FLAT if has_flat else None, device=device)
    ratios = {}
    for rate in RATES:
        frames = repeated(rate * (FLAT if has_flat else 1), 400)
        ratios |= {(rate, model): study(average, model, frames, **options) for model in MODELS}
    print(average, ratios)
    assert_near_one(ratios)


def test_a_scan_of_medians_has_the_same_sigmas():
    np.save("a.npy", repeated(10000, 3))
    options = BINS | dict(error_model="poisson", method="no")
    scan = ringlet.integrate_files(
        "a.npy", poni=detector(), average="median", device="cpu", **options
    )
    assert np.array_equal(scan.sigma, detector().medfilt1d_ng(np.load("a.npy"), **options).sigma)
    assert (scan + scan).sigma == pytest.approx(2**0.5 * scan.sigma)


@pytest.mark.parametrize("model", ["hybrid", "azimuthal", "variance"])
@pytest.mark.parametrize("average", AVERAGES)
def test_each_average_with_poses(average, model):
    poses = {"rot3": np.repeat([0, np.pi / 2], 80)}
    assert study(average, model, repeated(1000), poses=poses) == pytest.approx(1, abs=0.2)
