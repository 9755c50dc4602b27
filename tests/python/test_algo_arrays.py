import copy
import pickle

import numpy as np
import pytest
import ringlet
from helpers import script
from numpy.testing import assert_array_equal
from ringlet import algo

pytestmark = pytest.mark.usefixtures("opencl")

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]


@pytest.mark.parametrize("lanes", [(), (2,), (3,), (4,), (8,), (16,)])
def test_every_type_behaves_like_numpy_in_slices(lanes):
    for dtype in DTYPES:
        host = np.random.default_rng(0).integers(0, 100, (9, *lanes)).astype(dtype)
        device = algo.array(host)
        assert (device.shape, device.dtype, device.size) == (host.shape, host.dtype, host.size)
        for array in host, device:
            array[1:3] = 7
            array[-1] = array[0]
            array[4:8][1:] = array[3:6]
            array[5:2].fill(1)
        assert_array_equal(device.get(), host, strict=True)
        assert_array_equal(device[-2], host[-2])
        device.resize(11)
        assert_array_equal(device, np.concatenate([host, np.zeros((2, *lanes), dtype)]))


@pytest.mark.parametrize(
    "host",
    [
        np.arange(12)[::-2],
        np.arange(6, dtype=">f4"),
        np.asfortranarray(np.arange(12.0).reshape(3, 4)),
        np.frombuffer(bytes(range(17)), "u4", offset=1),
        np.broadcast_to(np.int16(3), (4,)),
        np.array([True, False]),
        np.zeros((0, 3)),
        [1, 2, 3],
    ],
)
def test_any_layout_is_uploaded(host):
    assert_array_equal(algo.array(host).get(), host)


def test_new_arrays():
    assert_array_equal(algo.zeros((2, 3), "f4").get(), np.zeros((2, 3), "f4"), strict=True)
    assert_array_equal(algo.full(2, [1, 2], ("i2", 2)), [[1, 2], [1, 2]])
    assert_array_equal(algo.full(1, 2**64 - 1, "u8"), [2**64 - 1])
    assert algo.array([2**64 - 1, 1], "u8").get().tolist() == [2**64 - 1, 1]
    assert list(algo.arange(3)) == [0, 1, 2]
    assert repr(algo.empty(0, "u1")).startswith(
        "<ringlet.algo.DeviceArray (0,) of uint8 on opencl:"
    )


def test_copies_are_apart_and_views_are_not():
    first = algo.array(np.float32([1.9, -1.9, np.nan, 3e9]))
    assert_array_equal(first.astype("i4"), [1, -1, 0, 2**31 - 1])
    copies = first.copy(), algo.array(first)
    first.view("u4").fill(0)
    assert_array_equal(first.view(("f4", 2)), [[0, 0], [0, 0]])
    assert [each[1] for each in copies] == [np.float32(-1.9)] * 2


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda a: a[::2], ValueError, "no step"),
        (lambda a: a[4], IndexError, "outside an array of 4"),
        (lambda a: a[[0, 1]], TypeError, "gather"),
        (lambda a: a.fill(256), ValueError, "does not fit in uint8"),
        (lambda a: a.fill(-1), ValueError, "does not fit"),
        (lambda a: a.fill(0.5), ValueError, "does not fit"),
        (lambda a: a.fill(np.nan), ValueError, "does not fit"),
        (lambda a: a.fill([1, 2]), ValueError, "one number"),
        (lambda a: a.set([1, 2, 3]), ValueError, r"\(4,\) from \(3,\)"),
        (lambda a: a[1:].view("u2"), ValueError, "whole elements"),
        (lambda a: a == 0, TypeError, "no operators"),
        (bool, TypeError, "neither true nor false"),
        (pickle.dumps, TypeError, "get()"),
        (copy.copy, TypeError, "copy()"),
        (lambda a: algo.array(np.zeros((2, 5))), ValueError, "ravel"),
        (lambda a: algo.array([1j]), TypeError, "real numbers"),
        (lambda a: algo.array(np.float16([1])), TypeError, "not float16"),
        (lambda a: algo.array(np.ma.array([1], mask=[1])), TypeError, "masked"),
        (lambda a: algo.array(3), TypeError, "must be an array"),
        (lambda a: algo.array([2.0**63], "i8"), ValueError, "does not fit"),
        (lambda a: algo.empty(-1, "f4"), ValueError, "size"),
        (lambda a: algo.arange(257, dtype="u1"), ValueError, "cannot count to 256"),
        (lambda a: algo.empty(2**50, "f4"), ringlet.DeviceError, "largest buffer"),
    ],
)
def test_what_would_go_wrong_is_refused(call, kind, message):
    array = algo.zeros(4, "u1")
    with pytest.raises(kind, match=message):
        call(array)
    assert_array_equal(array, [0, 0, 0, 0])


def test_the_default_device_is_read_and_replaced(opencl):
    assert algo.default_device() is opencl is algo.Device(opencl.id)
    assert opencl in algo.devices()
    algo.set_default_device(None)
    assert algo.default_device() is algo.Device("auto")
    with pytest.raises(ringlet.DeviceError, match="opencl:99"):
        algo.set_default_device("opencl:99")


def test_without_a_driver_the_error_says_what_to_install(tmp_path):
    source = """
        import ringlet
        assert ringlet.algo.devices() == []
        try:
            ringlet.algo.sum([1])
        except ringlet.DeviceError as error:
            print(error)
    """
    assert "install" in script(source, OCL_ICD_VENDORS=str(tmp_path), OCL_ICD_FILENAMES="")


def test_a_forked_child_is_refused_and_does_not_hang():
    source = """
        import os, ringlet
        array = ringlet.algo.zeros(4, "f4")
        if os.fork() == 0:
            try:
                array.get()
            except ringlet.DeviceError as error:
                del array
                print("spawn" in str(error))
        else:
            assert os.wait()[1] == 0 and array[0] == 0
    """
    assert script(source) == "True"


def test_the_process_waits_for_its_kernels_before_it_ends(tmp_path):
    source = """
        import atexit
        atexit.register(lambda: print(event.done))  # the last to run
        from ringlet import algo
        x = algo.zeros(1, "f4")
        slow = algo.Kernel("float* x", "for (int k = 0; k < 1 << 21; ++k) x[i] = cos(x[i]);")
        event = slow(x, global_size=1)
    """
    assert script(source) == "True"


def test_allocation_does_not_run_far_ahead_of_the_device(opencl):
    slow = algo.Kernel("float* x", "for (int k = 0; k < 1 << 21; ++k) x[i] = cos(x[i]);")
    event = slow(algo.zeros(1, "f4"), global_size=1)
    for _ in range(6):
        algo.empty(64 << 20, "u1")
    assert event.done
