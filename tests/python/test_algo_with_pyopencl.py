import gc

import numpy as np
import pyopencl as cl
import pyopencl.array
import pyopencl.cltypes
import pyopencl.tools
import pytest
from numpy.testing import assert_array_equal
from ringlet import ArgumentError, algo

TWICE = "__kernel void twice(__global uint* x) { x[get_global_id(0)] *= 2; }"


@pytest.fixture
def queue(opencl):
    """On the same device, in a context of pyopencl's own."""
    return cl.CommandQueue(cl.Context([cl.CommandQueue.from_int_ptr(opencl.queue_handle).device]))


def test_both_work_in_turn_on_pyopencl_s_array(queue):
    twice = cl.Program(queue.context, TWICE).build().twice
    theirs = cl.array.to_device(queue, np.ones(6, "u4"))
    twice(queue, (6,), None, theirs.data)
    ours = algo.adopt(theirs[2:])
    algo.inclusive_scan(ours, out=ours)
    twice(queue, (6,), None, theirs.data)
    assert theirs.get().tolist() == [4, 4, 4, 8, 12, 16]
    assert ours.device is algo.Device.adopt(queue)
    assert algo.sum(theirs) == 48


def test_pyopencl_works_on_ours(opencl):
    ours = algo.array([1, 2, 3, 4], "u4")[1:]
    queue = cl.CommandQueue.from_int_ptr(opencl.queue_handle)
    assert queue.context.int_ptr == opencl.context_handle
    buffer = cl.Buffer.from_int_ptr(ours.buffer_handle)
    theirs = cl.array.Array(queue, ours.shape, ours.dtype, data=buffer, offset=ours.offset)
    theirs.set(np.uint32([7, 8, 9]))
    assert list(ours) == [7, 8, 9]
    assert algo.Device.adopt(queue) is opencl
    assert list(algo.adopt(buffer, "u4")) == [1, 7, 8, 9]


def test_events_pass_both_ways(queue):
    theirs = cl.array.to_device(queue, np.ones(2, "u4"))
    gate = cl.UserEvent(queue.context)
    kernel = algo.Kernel("uint* x", "x[i] += n;", device=algo.Device.adopt(queue))
    event = kernel(theirs, global_size=2, wait_for=[gate])
    try:
        assert not event.done
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    cl.Event.from_int_ptr(event.handle).wait()
    assert theirs.get().tolist() == [3, 3]


def test_adopted_memory_stays_out_of_its_pool(queue):
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    ours = algo.adopt(cl.array.to_device(queue, np.ones(4, "u4"), allocator=pool))[1:]
    gc.collect()
    cl.array.to_device(queue, np.zeros(4, "u4"), allocator=pool)
    assert list(ours) == [1, 1, 1]


def test_vectors_and_empty_arrays_are_adopted(queue):
    points = np.float32([[1, 2, 3, 4], [5, 6, 7, 8]])
    for vector, lanes in (cl.cltypes.float4, 4), (cl.cltypes.float3, 3):
        theirs = cl.array.to_device(queue, points.ravel().view(vector))
        assert_array_equal(algo.adopt(theirs), points[:, :lanes])
    assert len(algo.adopt(cl.array.empty(queue, 0, "f4"))) == 0


def test_arrays_of_two_devices_do_not_mix_until_moved(queue, opencl):
    here = algo.array([1, 2], "u4")
    there = here.to(algo.Device.adopt(queue))
    with pytest.raises(ArgumentError, match=r"b is on .*queue.*\.to\(device\)"):
        algo.dot(here, there)
    with pytest.raises(ArgumentError, match=r"argument 2 \('b'\) is on"):
        algo.Elementwise("uint* a, uint* b", "a[i] = b[i];")(here, there)
    assert_array_equal(there.to(opencl), here.get())


def test_what_cannot_be_adopted_is_refused(queue):
    theirs = cl.array.to_device(queue, np.ones(4, "u4"))
    with pytest.raises(ArgumentError, match="contiguous"):
        algo.adopt(theirs[::2])
    with pytest.raises(ArgumentError, match="another context"):
        algo.adopt(theirs.data, "u4")
    with pytest.raises(TypeError, match="CommandQueue"):
        algo.Device.adopt(queue.context)


def test_a_profile_says_which_queue_it_cannot_time(queue, caplog):
    device = algo.Device.adopt(queue)
    with algo.profile():
        pass
    assert f"leaves out {device}" in caplog.text


def test_a_second_axis_means_what_it_does_in_numpy(queue):
    host = np.arange(12, dtype="f4").reshape(3, 4)
    theirs = cl.array.to_device(queue, host)
    assert_array_equal(algo.sum(theirs, axis=0), host.sum(axis=0))
    assert algo.argmax(theirs) == 11
    algo.Elementwise("float* x", "x[i] += i;")(theirs)
    assert_array_equal(theirs.get(), 2 * host)
    for shape in (4, 3), (2, 6):
        with pytest.raises(ArgumentError, match="ravel"):
            algo.inclusive_scan(theirs.reshape(shape))


def test_its_arrays_take_results(queue):
    theirs, total = (cl.array.to_device(queue, np.uint32(each)) for each in ([3, 1, 2], [0]))
    algo.Sorter("u4", 3, device=algo.Device.adopt(queue))(theirs)
    assert algo.exclusive_scan(theirs, out=theirs, total=total) is theirs
    assert (theirs.get().tolist(), total.get().tolist()) == ([0, 1, 3], [6])


def test_an_overlap_shows_through_a_sub_buffer(queue):
    theirs = cl.array.to_device(queue, np.arange(2048, dtype="u4"))
    whole = algo.adopt(theirs)
    part = algo.adopt(theirs.data.get_sub_region(4096, 4096), "u4", device=whole.device)
    with pytest.raises(ArgumentError, match="overlap"):
        algo.inclusive_scan(whole[1:1025], out=part)
    part.set(whole[1:1025])
    assert_array_equal(part, np.arange(1, 1025))
