import pickle

import numpy as np
import pytest
import ringlet
from helpers import RINGS, noise, script, square
from numpy.testing import assert_allclose, assert_array_equal


def plans_built_by(work):
    before = ringlet.cache_info().plans_built
    work()
    return ringlet.cache_info().plans_built - before


def test_equal_settings_share_a_plan_across_integrators():
    def work():
        for ai in (square(), square(), pickle.loads(pickle.dumps(square()))):
            for flat in (None, np.ones((4, 4)), np.full((4, 4), 2)):
                ai.integrate1d(noise(4, 4), 3, mask=np.eye(4), flat=flat)

    assert plans_built_by(work) == 1
    assert ringlet.cache_info().entries == 3


def test_an_image_that_a_call_names_twice_is_held_once():
    ai, ones = square(), np.ones((4, 4))
    ai.mask = np.eye(4)

    def work():
        for _ in range(3):
            ai.integrate1d(ones, 3, mask=ai.mask, flat=ones, absorption=ones)

    assert plans_built_by(work) == 1
    assert ringlet.cache_info().entries == 1


def test_sectors_in_turn_are_built_once():
    def work():
        for start in [*range(0, 360, 10)] * 3:
            square(40).integrate1d(noise(40, 40), 9, azimuth_range=(start, start + 10))

    assert plans_built_by(work) == 36


@pytest.mark.parametrize("place", [(0, 0), (500, 3), (999, 999)])
@pytest.mark.parametrize("name", ["mask", "dark", "flat", "absorption"])
def test_one_pixel_changed_in_place_shows(name, place):
    ai, frame = square(1000), np.full((1000, 1000), 3, "u1")
    image = np.full(frame.shape, name in ("flat", "absorption"), "f4")
    options = dict(npt=1, method="no", correctSolidAngle=False) | {name: image}
    assert ai.integrate1d(frame, **options).intensity == 3
    image[place] += 1
    result = ai.integrate1d(frame, **options)
    expected = {"mask": (3e6 - 3, 1e6 - 1), "dark": (3e6 - 1, 1e6)}.get(name, (3e6, 1e6 + 1))
    assert (result.sum_signal, result.sum_normalization) == expected


def test_the_same_bytes_of_another_type_are_another_image():
    flat = np.ones((4, 4), "f4")
    assert square().integrate1d(flat, **RINGS, flat=flat).intensity[0] == 1
    assert square().integrate1d(flat, **RINGS, flat=flat.view("i4")).intensity[0] < 1e-6


def test_a_detector_s_mask_changed_in_place_shows():
    ai, frame = ringlet.AzimuthalIntegrator(detector="Pilatus100k"), np.ones((195, 487))
    options = dict(npt=1, unit="r_mm", method="no")
    assert ai.integrate1d(frame, **options).count == frame.size
    ai.detector.mask[:10] = 1
    assert ai.integrate1d(frame, **options).count == frame.size - 4870
    ai.mask[:5] = 0
    assert ai.integrate1d(frame, **options).count == frame.size - 2435


def test_a_changed_wavelength_shows():
    ai = square(1, dist=1, poni1=0.5e-3, poni2=0.5e-3 - 1)  # one pixel at 2θ = 45°
    assert_allclose(ai.integrate1d([[1.0]], 1).radial, 48.0894, 1e-5)
    ai.wavelength = 2e-10
    assert_allclose(ai.integrate1d([[1.0]], 1).radial, 24.0447, 1e-5)


@pytest.mark.parametrize("name", ["dist", "poni1", "poni2", "rot1", "rot2", "rot3", "pixel1"])
def test_every_part_of_the_geometry_shows(name):
    ai, frame, options = square(20), noise(20, 20), dict(npt=5, azimuth_range=(0, 90))
    before = ai.integrate1d(frame, **options)
    value = getattr(ai, name) * 1.1 or 0.1
    setattr(ai, name, value)
    after = ai.integrate1d(frame, **options)
    ai.reset()
    assert_array_equal(after, square(20, **{name: value}).integrate1d(frame, **options))
    assert not np.array_equal(after.intensity, before.intensity)


def test_the_cache_keeps_to_its_limit():
    ringlet.set_cache_limit(3_000_000)
    frame = noise(200, 200)
    for step in range(30):
        square(200, dist=0.1 + step / 100).integrate1d(frame, 100)
        assert 6 * frame.size < ringlet.cache_info().size <= 3_000_000
    ringlet.set_cache_limit(1)
    assert ringlet.cache_info().entries == 2
    ringlet.set_cache_limit(0)
    square().integrate1d(noise(4, 4), 3)
    assert ringlet.cache_info()[:2] == (0, 0)


def test_the_process_s_memory_follows_the_cache():
    """The results that a script keeps lie among the plans that are dropped."""
    source = """
        import mmap, os, pathlib

        # Each thread keeps a megabyte or two of its own.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        import ringlet
        from helpers import noise, square

        def resident():
            return int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

        frame, results = noise(500, 500), []
        ringlet.set_cache_limit(100_000_000)
        start = resident()
        for step in range(60):
            results.append(square(500, dist=0.5 + step / 100).integrate1d(frame, 1000))
        print(ringlet.cache_info().entries, (resident() - start) // 10**6)
        square().reset()
        print((resident() - start) // 10**6)
    """
    entries, full, emptied = map(int, script(source).split())
    assert entries < 30
    assert 70 < full < 150 and emptied < 30


def test_small_plans_and_failed_calls_do_not_pile_up():
    for step in range(100):
        square(dist=0.1 + step).integrate1d(noise(4, 4), 3)
    assert ringlet.cache_info().entries == 64
    square().reset()
    with pytest.raises(ringlet.ArgumentError):
        square().integrate1d(noise(4, 4), 3, polarization_factor=7)
    assert ringlet.cache_info().entries == 0
