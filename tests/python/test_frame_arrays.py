"""Frames from `ringlet.open` are arrays that integrate as their file does."""

import copy
import pickle

import h5py
import numpy as np
import pytest
import ringlet
from helpers import square
from numpy.testing import assert_allclose, assert_array_equal

WHOLE = dict(npt=1, unit="r_mm", method="nosplit_csr", correctSolidAngle=False)


def write(name="x.h5", hot=(0, 1), saturation=1000, gain=2.0, **fields):
    """Every measurement is 10 once it is corrected. Frame 1 has an overload."""
    frames, mask, gains = np.full((3, 4, 4), 10, "u4"), np.zeros((4, 4), "u4"), np.ones((4, 4))
    frames[:, 3, 0], gains[3, 0] = 10 / gain, gain
    frames[:, *hot], mask[hot] = 500, 8
    gains[2, 0] = 0  # which leaves that pixel out
    frames[1, 2, 3] = saturation + 1
    fields = {
        "data": frames,
        "pixel_mask": mask,
        "saturation_value": saturation,
        "flatfield_correction_applied": 0,
        "detectorSpecific/flatfield": gains,
    } | fields
    with h5py.File(name, "w") as file:
        group = file.create_group("entry/instrument/detector")
        group.attrs["NX_class"] = "NXdetector"
        for key, value in fields.items():
            group[key] = value
    return frames


def mean(data, **keywords):
    return square().integrate1d(data, **WHOLE, **keywords).intensity


def in_place(file):
    frames = file[:].astype(float)
    frames /= 4
    frames *= 4
    return frames


def frame_by_frame(file):
    frames = file[:].astype(float)
    frames[1] /= 4
    for frame in frames[1:2]:
        frame *= 4
    frames[1] -= 5
    frames[1][:] += 5
    return frames


def accumulated(file):
    total = np.zeros((4, 4))
    for frame in file:
        total += frame / 3
    return total


WAYS = {
    "file": lambda file: file,
    "frame": lambda file: file[1],
    "data": lambda file: file.data,
    "slice": lambda file: file[:2],
    "picked": lambda file: file[[2, 1]],
    "of a slice": lambda file: file[:][1],
    "picked of a slice": lambda file: file[:][[1, 0]],
    "iterated": lambda file: list(file),
    "iterated slice": lambda file: list(file[:]),
    "copy": lambda file: copy.deepcopy(copy.copy(file[1].copy())),
    "pickled": lambda file: pickle.loads(pickle.dumps(file[:], 5)),
    "cast": lambda file: file[1].astype(np.float32),
    "converted": lambda file: np.float32(file[1]),
    "masked by value": lambda file: np.ma.masked_less(file[1], 0),
    "narrowed": lambda file: file[:].astype(np.int16),
    "flipped": lambda file: np.flipud(file[1]),
    "turned": lambda file: np.rot90(file[1]),
    "transposed": lambda file: file[1].T,
    "cropped": lambda file: file[:, :, 1:],
    "reshaped": lambda file: file[:].reshape(1, 3, 4, 4)[0],
    "scaled": lambda file: file[:] / 1000 * 1000,
    "in place": in_place,
    "in place, frame by frame": frame_by_frame,
    "summed": lambda file: (file[0] + file[1]) / 2,
    "averaged": lambda file: file[:].mean(axis=0),
    "stacked": lambda file: np.stack([file[0], file[1]]),
    "joined": lambda file: np.concatenate([file[:1], file[1:] * 1]),
    "stacked with keywords": lambda file: np.stack([file[0], file[1]], axis=0, dtype=float),
    "piled": lambda file: np.vstack([file[:1], file[1:]]),
    "binned": lambda file: file[:2].reshape(1, 2, 4, 4).mean(axis=1),
    "mean of the file": lambda file: np.mean(file, axis=0),
    "sum of the file": lambda file: np.sum(file, axis=0) / 3,
    "median": lambda file: np.median(file[:], axis=0),
    "accumulated": accumulated,
    "rolled": lambda file: np.roll(file[1], 1, 0),
    "taken": lambda file: np.take(file[:], 1, axis=0),
    "replaced": lambda file: np.where(file[1] < 0, 0, np.nan_to_num(file[1].round())),
    "masked": lambda file: np.ma.masked_array(file[1], np.eye(4)),
}


@pytest.mark.parametrize("way", WAYS)
def test_frames_integrate_as_their_file_does(way):
    write()
    assert_allclose(mean(WAYS[way](ringlet.open("x.h5"))), 10, rtol=1e-6)


def test_a_frame_gives_the_bits_of_the_scan(device):
    write()
    ai, keywords = square(), dict(error_model="poisson", device=device)
    whole = ai.integrate_files("x.h5", 3, **keywords)
    for number, frame in enumerate(ringlet.open("x.h5")):
        one = ai.integrate1d(frame, 3, **keywords)
        assert_array_equal(one.radial, whole.radial)
        assert_array_equal(
            [one.intensity, one.sigma], [whole.intensity[number], whole.sigma[number]]
        )


def test_they_behave_as_arrays_of_the_stored_values():
    stored, frames = write(), ringlet.open("x.h5")[:]
    assert_array_equal(frames, stored, strict=True)
    assert repr(frames) == repr(stored)
    for work in (
        np.sum,
        np.median,
        np.sort,
        lambda a: a > 10,
        lambda a: a[a > 10],
        lambda a: a @ a,
        lambda a: np.isin([10, 7], a),
        lambda a: a[:, :0] + 1,
    ):
        assert_array_equal(work(frames), work(stored), strict=True)
    assert type(frames.max()) is np.uint32 and type(frames[0, 0]) is np.ndarray
    assert_allclose(mean(np.asarray(frames))[:, 0], stored.mean((1, 2)))


def test_frames_of_several_files():
    write("a.h5")
    write("b.h5", hot=(1, 1), saturation=600)
    write("c.h5", gain=5)
    a, b, c = (ringlet.open(f"{name}.h5")[1] for name in "abc")
    assert_allclose(mean([a, b]), 10, rtol=1e-6)
    with pytest.raises(ringlet.FileError, match="another flat field.*flat="):
        mean([a, c])


def test_a_flat_field_is_not_applied_twice():
    write()
    frame, gains = ringlet.open("x.h5")[0], np.ones((4, 4))
    gains[3, 0] = 2
    with pytest.raises(ringlet.FileError, match="flat field already.*flat="):
        mean(frame * gains)
    assert mean(frame * gains, flat=np.ones((4, 4))) == 10
    assert mean(frame / frame) == 1
    assert type(np.ones_like(frame)) is np.ndarray


def test_a_dark_from_a_file_brings_its_markers():
    write()
    frames = np.full((4, 4), 30.0)
    frames[3, 0] = 25
    assert mean(frames, dark=ringlet.open("x.h5")[1]) == 20


def test_a_mask_settles_one_that_cannot_be_used():
    write(hot=(2, 2), pixel_mask=np.zeros((9, 9), "u4"))
    frame, mask = ringlet.open("x.h5")[0], np.zeros((4, 4))
    mask[2, 2] = 1
    with pytest.raises(ringlet.FileError, match="x.h5.*mask="):
        mean(frame)
    assert_allclose(mean(frame, mask=mask), 10, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["i4", "f4"])
def test_a_difference_of_a_counters_frames_keeps_its_negatives(dtype, device):
    random = np.random.default_rng(0)
    a, b = random.poisson(3, (2, 195, 487))
    raw = np.where(random.random(a.shape) < 5e-4, -2, a)
    ai = ringlet.AzimuthalIntegrator(0.1, 0.01, 0.04, detector="Pilatus100k")
    found = ai.integrate1d(np.array([raw, a - b, raw], dtype), **WHOLE, device=device).intensity
    assert_allclose(
        found[:, 0], [raw[raw >= 0].mean(), (a - b).mean(), raw[raw >= 0].mean()], atol=1e-6
    )
