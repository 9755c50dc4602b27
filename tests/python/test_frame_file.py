import gc
import pickle
from pathlib import Path

import fabio
import h5py
import hdf5plugin
import numpy as np
import pytest
import ringlet
from helpers import RINGS, noise, square
from numpy.testing import assert_array_equal


@pytest.fixture
def stack():
    frames = noise(7, 9, 11)
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("frames", data=frames, chunks=(1, 9, 11), **hdf5plugin.Bitshuffle())
    return frames


@pytest.mark.parametrize(
    "index",
    [
        0, -1, np.int64(3), np.s_[:], np.s_[5:1:-2], np.s_[9:], np.s_[2, 3], np.s_[2, 3, 4],
        np.s_[1:3, :, 2:5], np.s_[..., 0], (), [4, 0, 4], np.s_[[1, 2], [3, 4]], np.arange(7) > 4,
    ],
    ids=str,
)  # fmt: skip
def test_it_is_indexed_like_an_array(stack, index):
    assert_array_equal(ringlet.open("x.h5")[index], stack[index], strict=True)


def test_it_describes_itself_and_its_frames_outlive_it(stack):
    with ringlet.open(Path("x.h5::/frames")) as file:
        assert (len(file), file.shape, file.dtype, file.mask) == (7, (7, 9, 11), np.uint16, None)
        assert repr(file) == (
            "<FrameFile 'x.h5::/frames': 7 frames of 9 x 11 uint16, HDF5, bitshuffle-LZ4>"
        )
        frames, whole, copy = list(file), np.asarray(file), pickle.loads(pickle.dumps(file))
        with pytest.raises(IndexError, match="no frame 7"):
            file[7]
    with pytest.raises(ValueError, match="closed"):
        file[0]
    del file
    gc.collect()
    assert_array_equal([frames, whole, copy[:]], [stack] * 3)


def test_closing_lets_h5py_write_the_file(stack):
    file = ringlet.open("x.h5")
    file[0]
    file.close()
    with h5py.File("x.h5", "r+") as again:
        again["frames"][0] = 5
    assert (ringlet.open("x.h5")[0] == 5).all()


@pytest.mark.parametrize("name", ["x.edf", "x.cbf", "x.tif", "x.npy", "x.edf.gz"])
def test_image_formats(name):
    frame = noise(9, 11, dtype=np.int32)
    kind = name.split(".")[1].replace("npy", "numpy")
    fabio.edfimage.EdfImage(frame).convert(kind).write(name)
    file = ringlet.open(name)
    assert file.nframes == 1
    assert_array_equal(file.data, frame, strict=True)


def test_integrating_a_file_heeds_its_header():
    frame = np.ones((4, 4), "f4")
    frame[1, 1] = -9
    fabio.edfimage.EdfImage(frame, {"Dummy": -9, "DDummy": 0.1, "Sample": "LaB6"}).write("x.edf")
    file = ringlet.open("x.edf")
    assert file.header["Sample"] == "LaB6"
    assert_array_equal(square().integrate1d(file, **RINGS).count, [[3, 8, 4]])
    assert_array_equal(square().integrate1d(file[0], **RINGS).count, [3, 8, 4])


def test_bad_files_raise():
    with pytest.raises(FileNotFoundError, match="absent.tif"):
        ringlet.open("absent.tif")
    np.save("cut.npy", noise(3, 50, 50))
    Path("cut.npy").write_bytes(Path("cut.npy").read_bytes()[:-100])
    with pytest.raises(ringlet.FileError, match="cut.npy"):
        ringlet.open("cut.npy")[:]
