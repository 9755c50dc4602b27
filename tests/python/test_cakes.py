"""Cakes, cuts, exact areas, grazing incidence, covariances and merged geometries."""

import pickle

import numpy as np
import pyFAI.integrator.azimuthal
import pytest
import ringlet
from helpers import RINGS, noise, square
from pyFAI.integrator.fiber import FiberIntegrator as PeerFiber
from pyFAI.multi_geometry import MultiGeometry as PeerMulti
from pyFAI.units import get_unit_fiber
from ringlet.integrator.fiber import FiberIntegrator
from ringlet.multi_geometry import MultiGeometry

TILTED = dict(dist=0.08, poni1=0.0212, poni2=0.0287, rot1=0.1, rot2=-0.15, rot3=0.3)
TILTED |= dict(pixel1=5e-4, pixel2=4e-4, wavelength=1e-10)
SHAPE = (90, 130)
PLAIN = dict(unit="r_mm", correctSolidAngle=False)
SPLITS = ["no", "bbox", "full", "exact"]


def both(**changes):
    peer = pyFAI.integrator.azimuthal.AzimuthalIntegrator(**TILTED | changes)
    return ringlet.AzimuthalIntegrator(**TILTED | changes), peer


def method(split):
    return split, "csr", "cython"


def beam_at(row, column):
    return square(poni1=row * 1e-3, poni2=column * 1e-3)


@pytest.mark.parametrize(("split", "tolerance"), [("no", 2e-5), ("bbox", 2e-4), ("full", 2e-2)])
def test_a_cake_is_pyfai_s_away_from_its_edges(device, split, tolerance):
    """pyFAI's full splitting is only approximate in azimuth."""
    ours, peer = both()
    options = dict(method=method(split), error_model="poisson", polarization_factor=0.9)
    options |= dict(radial_range=(3, 15), azimuth_range=(-180, 180))
    found = ours.integrate2d(noise(*SHAPE), 20, 24, device=device, **options)
    expected = peer.integrate2d(noise(*SHAPE), 20, 24, **options)
    assert np.allclose(found.radial, expected.radial)
    assert np.allclose(found.azimuthal, expected.azimuthal, atol=1e-4)
    inner = np.pad(expected.count[1:-1, 2:-2] > 10, [(1, 1), (2, 2)])
    for name in ("intensity", "sigma", "count"):
        assert np.allclose(
            getattr(found, name)[inner], getattr(expected, name)[inner], rtol=tolerance
        )


@pytest.mark.parametrize("split", SPLITS)
def test_the_rows_of_a_cake_are_its_sectors(device, split):
    ours, _ = both()
    frames = noise(5, *SHAPE)
    frames[2, 40:44, 50] = 65535
    options = dict(method=method(split), error_model="azimuthal", radial_range=(0, 30))
    options["device"] = device
    cake = ours.integrate2d(frames, 150, 3, azimuth_range=(130, -110), **options)
    assert cake.azimuthal == pytest.approx([150, 190, 230])
    for row, sector in enumerate([(130, 170), (170, -150), (210, 250)]):
        alone = ours.integrate1d(frames, 150, azimuth_range=sector, **options)
        for name in ("sum_signal", "sum_variance", "sum_normalization", "count"):
            assert np.allclose(
                getattr(cake, name)[:, row], getattr(alone, name), rtol=1e-4, atol=1e-3
            )
    single = ours.integrate2d(frames[2], 150, 3, azimuth_range=(130, -110), **options)
    assert np.array_equal(single.sigma, cake.sigma[2])
    assert np.array_equal(pickle.loads(pickle.dumps(single))[0], single.intensity)


@pytest.mark.parametrize("split", SPLITS)
def test_no_pixel_is_lost_at_either_cut(split):
    ours, _ = both()
    at_pi = ours.integrate2d(noise(*SHAPE), 30, 8, method=method(split))
    ours.setChiDiscAtZero()
    at_zero = ours.integrate2d(noise(*SHAPE), 30, 8, method=method(split))
    assert at_pi.count.sum() == pytest.approx(np.prod(SHAPE), abs=0.01)
    assert at_pi.azimuthal.tolist() == pytest.approx(np.arange(-157.5, 180, 45))
    assert np.allclose(at_zero.azimuthal, at_pi.azimuthal + 180)
    assert np.allclose(np.roll(at_zero.sum_signal, 4, axis=0), at_pi.sum_signal, atol=1e-2)
    profile = ours.integrate_radial(noise(*SHAPE), 8, radial_range=(5, 9), method=method(split))
    ring = ours.integrate2d(noise(*SHAPE), 1, 8, radial_range=(5, 9), method=method(split))
    assert np.allclose(profile.radial, ring.azimuthal)
    assert np.allclose(profile.intensity, ring.intensity[:, 0], rtol=1e-4)


def test_a_detector_beside_the_beam_gets_its_own_azimuths():
    left = beam_at(2, 10)
    left.setChiDiscAtZero()
    cake = left.integrate2d(np.ones((4, 4)), 1, 2, method="exact", **PLAIN)
    assert cake.azimuthal == pytest.approx(
        180 + np.degrees(np.arctan(2 / 6)) * np.array([-0.5, 0.5]), abs=1e-4
    )
    assert cake.count[:, 0] == pytest.approx([8, 8], abs=1e-3)


def test_exact_areas_of_circles_and_sectors():
    exact = RINGS | dict(method="exact")
    areas = square().integrate1d(np.ones((4, 4)), **exact).count
    assert areas == pytest.approx([np.pi, 3 * np.pi, 16 - 4 * np.pi], abs=2e-4)
    assert square().integrate1d(
        np.ones((4, 4)), azimuth_range=(0, 45), **exact
    ).count.sum() == pytest.approx(2, abs=1e-4)
    frame = np.full((100, 100), 1000.0)
    frame[50:, 50:] = 0
    for split in ("full", "exact"):
        quadrant = square(100).integrate1d(
            frame, 5, radial_range=(0, 50), azimuth_range=(0, 90), method=split, **PLAIN
        )
        assert not quadrant.sum_signal.any()


@pytest.mark.parametrize(
    ("place", "split", "expected"),
    [(1.5, "full", [25] * 4), (1.5, "exact", [25] * 4), (1.3, "exact", [9, 21, 49, 21])],
)
def test_the_pixel_that_holds_the_beam_is_shared_by_its_quadrants(place, split, expected):
    frame = np.pad([[100.0]], 1)
    cake = beam_at(place, place).integrate2d(frame, 1, 4, method=split, **PLAIN)
    assert cake.sum_signal[:, 0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("unit", ["q_nm^-1", "d_nm"])
def test_exact_weights_are_those_of_a_fine_grid_of_points(unit):
    """Coarse pixels of a tilted detector: at the beam, near it, on the cut, and far away."""
    _, peer = both(dist=0.02)
    ours, _ = both(dist=0.02)
    random = np.random.default_rng(0)
    row, column = np.unravel_index(peer.center_array(SHAPE, unit="2th_rad").argmin(), SHAPE)
    for pixel in [(row, column), (row + 1, column + 2), (row - 5, column - 20), (88, 3)]:
        mask = np.ones(SHAPE)
        mask[pixel] = 0
        # A lattice with an irrational step has an error near 1 / N.
        k = np.arange(400_000)
        rows, columns = (
            pixel[0] - 0.5 + (k + 0.5) / k.size,
            pixel[1] - 0.5 + (k * 0.6180339887498949 + random.random()) % 1,
        )
        z, y, x = peer.calc_pos_zyx(d1=rows, d2=columns, use_cython=False)
        q = 4 * np.pi / 0.1 * np.sin(np.arctan2(np.hypot(x, y), z) / 2)
        places = q if unit == "q_nm^-1" else 2 * np.pi / q
        ends = np.quantile(places, [0.1, 0.8])
        cake = ours.integrate2d(
            mask,
            3,
            72,
            mask=mask,
            unit=unit,
            method="exact",
            radial_range=ends,
            azimuth_range=(-180, 180),
        )
        expected = np.histogram2d(
            np.degrees(np.arctan2(y, x)), places, (72, 3), [(-180, 180), ends]
        )[0]
        assert np.abs(cake.count - expected / k.size).max() < 1e-4, pixel


def test_two_units_make_a_map():
    ours, peer = both()
    frame, units = noise(*SHAPE), ("qx_nm^-1", "qy_nm^-1")
    ends = dict(radial_range=(-9, 9), azimuth_range=(-5, 7))
    found = ours.integrate2d(frame, 9, 7, unit=units, method="no", **ends)
    qx, qy = (peer.center_array(SHAPE, unit=unit).ravel() for unit in units)
    assert np.allclose(
        found.sum_signal,
        np.histogram2d(qy, qx, (7, 9), [(-5, 7), (-9, 9)], weights=frame.ravel())[0],
    )
    areas = [
        ours.integrate2d(frame, 9, 7, unit=units, method=split, **ends).count
        for split in ("full", "exact")
    ]
    assert np.allclose(*areas, rtol=2e-3)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_grazing_incidence_is_pyfai_s(orientation):
    film = dict(incident_angle=0.05, tilt_angle=0.2, sample_orientation=orientation)
    found = FiberIntegrator(**TILTED).integrate2d_fiber(
        noise(*SHAPE), npt_ip=30, npt_oop=20, **film
    )
    expected = PeerFiber(**TILTED).integrate2d_fiber(noise(*SHAPE), npt_ip=30, npt_oop=20, **film)
    assert np.allclose(found.inplane, expected.inplane, atol=1e-4)
    assert np.allclose(found.outofplane, expected.outofplane, atol=1e-4)
    assert np.abs(found.count - expected.count).sum() <= 4
    same = found.count == expected.count
    assert np.allclose(found.intensity[same], expected.intensity[same], rtol=1e-4)


@pytest.mark.parametrize("split", ["no", "bbox", "full"])
def test_the_missing_wedge_stays_empty_and_cuts_are_bands_of_the_map(split):
    film = FiberIntegrator(**TILTED)
    options = dict(incident_angle=1, angle_unit="deg", method=method(split))
    assert film.integrate2d_fiber(noise(*SHAPE), **options).count.sum() == pytest.approx(
        np.prod(SHAPE), abs=0.1
    )
    options |= dict(npt_ip=40, npt_oop=1, ip_range=(-4, 4), oop_range=(14, 16))
    band = film.integrate2d_fiber(noise(*SHAPE), **options)
    cut = film.integrate_fiber(noise(*SHAPE), vertical_integration=False, **options)
    assert np.array_equal(cut.intensity, band.intensity[0])
    # At a height q, the wedge reaches q² / 2k - q times the incidence to each side.
    assert not cut.count[np.abs(cut.integrated) < 1.15].any()
    assert cut.count[np.abs(cut.integrated) > 2].all()
    upright = film.integrate_fiber(noise(*SHAPE), **options | dict(npt_oop=5))
    assert upright.sum_signal.sum() == pytest.approx(band.sum_signal.sum(), rel=1e-5)


def test_a_pixel_split_evenly_has_a_covariance_of_its_variance(device):
    options = dict(radial_range=(0, 20), error_model="counts", device=device, **PLAIN)
    halves = beam_at(0.5, -9.5).integrate1d([[100]], 2, method="bbox", covariance=True, **options)
    assert halves.sum_variance == pytest.approx([25, 25])
    assert halves.covariance * 0.25 == pytest.approx(np.array([[25, 0]]))
    assert halves.rebin(2).sigma == pytest.approx([10])


@pytest.mark.parametrize(
    ("unit", "bins", "factor"), [("q_nm^-1", 120, 4), ("q_nm^-1", 100, 3), ("chi_deg", 36, 2)]
)
def test_rebinning_equals_integrating_into_wide_bins(device, unit, bins, factor):
    ours, _ = both()
    frames = noise(2, *SHAPE)
    options = dict(unit=unit, method="full", error_model="poisson", covariance=True, device=device)
    edges = np.linspace(1, 20, bins + 1) if unit == "q_nm^-1" else np.linspace(-180, 180, bins + 1)
    joined = ours.integrate1d(frames, edges, **options).rebin(factor)
    wide = ours.integrate1d(frames, [*edges[:-1:factor], edges[-1]], **options)
    for name in ("radial", "intensity", "sigma", "std", "count"):
        assert np.allclose(getattr(joined, name), getattr(wide, name), rtol=1e-4), name
    lags = wide.covariance.shape[1]
    assert np.allclose(joined.covariance[:, :lags], wide.covariance, rtol=1e-3, atol=1e-8)
    with pytest.raises(ringlet.ArgumentError, match="only if the plan has covariances"):
        ours.integrate1d(frames, edges, **options | dict(covariance=False)).rebin(factor)


def test_merged_geometries_are_pyfai_s(device):
    ours, peers = zip(both(), both(dist=0.12, rot2=0.2, pixel1=3e-4), strict=True)
    frames = [noise(*SHAPE), 3 * noise(70, 60, seed=1)]
    for peer, frame in zip(peers, frames, strict=True):
        peer.detector.shape = frame.shape
    options = dict(error_model="poisson", normalization_factor=[1, 2.5], method=method("bbox"))
    for name, sizes in [("integrate1d", [40]), ("integrate2d", [12, 9])]:
        found = getattr(MultiGeometry(ours, azimuth_range=(-180, 180)), name)(
            frames, *sizes, device=device, **options
        )
        expected = getattr(PeerMulti(peers, azimuth_range=(-180, 180)), name)(
            frames, *sizes, **options
        )
        assert np.allclose(found.radial, expected.radial, rtol=1e-5)
        inner = np.pad(expected.count[(slice(1, -1),) * len(sizes)] > 30, 1)
        assert np.allclose(found.intensity[inner], expected.intensity[inner], rtol=5e-4)
        assert np.allclose(found.sigma[inner], expected.sigma[inner], rtol=5e-4)


def test_merging_adds_the_spread_between_geometries():
    halves = MultiGeometry([beam_at(0.5, 1)] * 2, "r_mm", (0, 1))
    merged = halves.integrate1d(
        [np.array([[1, 2]]), np.array([[3, 4]])], 1, False, error_model="azimuthal", method="no"
    )
    assert [*merged.intensity, *merged.std, *merged.sem] == pytest.approx([2.5, 1.118034, 0.559017])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ai, x: ai.integrate2d(x, 4, 0), "npt_azim must be"),
        (lambda ai, x: ai.integrate2d(x, 4, unit=("q_A^-1", "r_mm")), "cannot be the two axes"),
        (lambda ai, x: ai.integrate2d(x, 10**5, 10**4), "more than the limit"),
        (lambda ai, x: ai.integrate1d(x, 4, covariance=True), "need errors from counts"),
        (lambda ai, x: ai.integrate1d(x, 999, covariance=True, error_model="counts"), "so wide"),
        (lambda ai, x: ai.integrate1d(x, 4, unit="qip_A^-1", method="exact"), "nor exact"),
        (lambda ai, x: MultiGeometry([ai, ai]).integrate1d([x]), "1 entries for 2"),
    ],
)
def test_what_cannot_be_done_is_named(call, message):
    with pytest.raises(ringlet.ArgumentError, match=message):
        call(square(), np.ones((4, 4)))


def test_what_would_be_dropped_or_misread_is_refused():
    ai, x = square(), noise(4, 4)
    tilted = get_unit_fiber("qip_nm^-1", incident_angle=0.3), "qoop_nm^-1"
    band = MultiGeometry([ai], ("qx_nm^-1", "qy_nm^-1"), azimuth_range=(-5, 5))
    for call, message in [
        (lambda: ai.integrate2d(x, 4, 3, unit=tilted), "not inside a unit"),
        (lambda: MultiGeometry([ai, ai]).integrate1d([x, x], filename="x.dat"), "no filename"),
        (lambda: band.integrate1d([x]), "needs integrate2d"),
        (lambda: ai.medfilt1d_ng(x, 4).rebin(2), "do not add up"),
    ]:
        with pytest.raises(ringlet.ArgumentError, match=message):
            call()


def test_profiles_against_azimuth_merge():
    merged = MultiGeometry([square()] * 2, "chi_deg").integrate1d([noise(4, 4)] * 2, 4, method="no")
    assert merged.count.sum() == 32 and merged.normalization_factor is None


def test_a_loaded_geometry_keeps_its_cut():
    ai = square()
    ai.setChiDiscAtZero()
    rows = ringlet.load(ai).integrate2d(noise(4, 4), 2, 4).azimuthal
    assert rows == pytest.approx([45, 135, 225, 315])


def test_a_cake_names_both_units_and_an_integrator_is_promoted():
    ai = square(8)
    assert ai.integrate2d(np.ones((8, 8)), 4, 4).unit == ("q_nm^-1", "chi_deg")
    film = ai.promote("pyFAI.integrator.fiber.FiberIntegrator")
    assert type(film) is FiberIntegrator and film.poni1 == ai.poni1
