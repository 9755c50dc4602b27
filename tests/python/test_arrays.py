"""Arrays in every layout give the same pattern, and those in order are not copied."""

import tracemalloc

import fabio.edfimage
import h5py
import numpy as np
import pytest
import ringlet
from helpers import RINGS, noise, square
from numpy.testing import assert_array_equal
from ringlet import _arrays


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b" " + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def mapped(array):
    name = f"{id(array)}.npy"
    np.save(name, array)
    return np.load(name, mmap_mode="r")


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "read-only": read_only,
    "unaligned": unaligned,
    "mapped": mapped,
    "nested lists": lambda array: array.tolist(),
    "memoryview": memoryview,
    "long double": lambda array: array.astype(np.longdouble),
    "half": lambda array: array.astype(np.float16),
    "long long": lambda array: array.astype(np.longlong),
}


@pytest.mark.parametrize("frames", [(), (3,)], ids=["frame", "stack"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_of_every_argument(layout, frames):
    names = ["dark", "flat", "absorption"]
    images = {name: noise(12, 20, dtype="f4", seed=i) for i, name in enumerate(names)}
    images["mask"] = (noise(12, 20) > 45).astype("u2")
    images["data"] = noise(*frames, 12, 20, seed=5)
    images["variance"] = noise(*frames, 12, 20, seed=6)
    expected = square(12).integrate1d(npt=7, **images)
    changed = {name: LAYOUTS[layout](image) for name, image in images.items()}
    assert_array_equal(square(12).integrate1d(npt=7, **changed)[1:], expected[1:])


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_every_type(dtype, device):
    frame = np.eye(4, dtype=dtype)
    assert_array_equal(square().integrate1d(frame, **RINGS, device=device).intensity, [0.5, 0, 0.5])


def test_a_big_endian_marker_stays_one():
    frame = np.ones((4, 4), ">u2")
    frame[1, 1] = 65535
    assert square().integrate1d(frame, **RINGS).count[0] == 3


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_only_arrays_out_of_order_are_copied():
    ai, stack = square(400), read_only(noise(4, 400, 400))
    images = dict(mask=np.zeros((400, 400), bool), flat=np.ones((400, 400)), variance=stack)
    assert peak_bytes(lambda: ai.integrate1d(stack, 10, **images)) < images["mask"].nbytes / 2
    assert peak_bytes(lambda: ai.integrate1d(stack[:, ::-1], 10)) >= stack.nbytes


def test_a_long_stack_is_copied_in_pieces(monkeypatch):
    ai, stack = square(100), noise(170, 100, 100)
    options = dict(npt=5, variance=stack, normalization_factor=np.arange(1, 171))
    expected = ai.integrate1d(stack, **options)
    monkeypatch.setattr(_arrays, "_COPIED_PIECE_BYTES", 1)
    swapped, results = stack.astype(">u2"), []
    assert peak_bytes(lambda: results.append(ai.integrate1d(swapped, **options))) < stack.nbytes / 4
    with h5py.File("x.h5", "w") as file:
        results.append(ai.integrate1d(file.create_dataset("frames", data=stack), **options))
    results.append(ai.integrate1d(list(stack), **options))
    for result in results:
        assert_array_equal([*result[1:], result.count], [*expected[1:], expected.count])


def test_flattened_images_of_a_known_shape():
    ai = square(detector=ringlet.detectors.Detector(max_shape=(4, 4)))
    result = ai.integrate1d(np.ones(16), **RINGS, mask=np.eye(4).ravel(), variance=np.ones(16))
    assert_array_equal(result.count, [2, 8, 2])


def test_masked_arrays_leave_their_pixels_out():
    frame = np.ma.array(np.ones((4, 4), "u2"), mask=np.eye(4))
    for options in (
        dict(data=frame),
        dict(data=np.ma.stack([frame])),
        dict(data=frame.data, flat=frame),
        dict(data=frame.data, variance=frame),
    ):
        assert_array_equal(square().integrate1d(**options, **RINGS).count.ravel(), [2, 8, 2])


@pytest.mark.parametrize(
    ("data", "kind", "words"),
    [
        (np.ones((4, 4), complex), TypeError, "real numbers, not complex128"),
        (np.full((4, 4), "a"), TypeError, "real numbers"),
        ("frame.tif", TypeError, "ringlet.open"),
        (None, TypeError, "must be an array, not NoneType"),
        (iter([np.ones((4, 4))]), TypeError, "make it a list"),
        (fabio.edfimage.EdfImage(np.ones((4, 4))), TypeError, "pass its .data"),
        (np.float32(1), ValueError, "a frame or a stack"),
        (np.ones(16), ValueError, "a frame or a stack"),
        (np.ones((0, 4)), ValueError, "a frame or a stack"),
        (np.ones((2, 2, 4, 4)), ValueError, "reshape"),
        ([np.ones((4, 4), "u2"), np.ones((4, 4), "i4")], ValueError, "differ"),
        (np.ma.masked_equal(np.arange(32).reshape(2, 4, 4), 3), ValueError, "masked differently"),
    ],
)
def test_what_is_no_frame_is_refused(data, kind, words):
    with pytest.raises(kind, match=words):
        square().integrate1d(data, **RINGS)
