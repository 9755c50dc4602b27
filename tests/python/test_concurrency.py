"""Threads, processes and forks. What could hang runs in a process with a time limit."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import ringlet
from helpers import DEVICES, command, noise, script, square
from numpy.testing import assert_array_equal

SETUP = """
    import multiprocessing, os, threading, time
    import numpy as np
    import ringlet

    ai = ringlet.AzimuthalIntegrator(0.1, 0.01, 0.01, detector="Pilatus300k", wavelength=1e-10)
    stack = np.random.default_rng(0).poisson(9, (6, 619, 487)).astype("i4")

    def in_child(work):
        if (child := os.fork()) == 0:
            try:
                print(work(), flush=True)
            except ringlet.Error as error:
                print(type(error).__name__, error, flush=True)
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
"""
needs_opencl = pytest.mark.skipif(len(DEVICES) < 2, reason="there is no OpenCL device")


def test_threads_get_the_serial_results(device):
    ai, stack = square(120), noise(48, 120, 120)
    masks = [None, noise(120, 120) > 45, noise(120, 120) > 50]

    def work(i):
        return ai.integrate1d(stack[i], 20 + i % 2, mask=masks[i % 3], device=device).intensity

    before = ringlet.cache_info().plans_built
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(work, range(48)))
    assert ringlet.cache_info().plans_built - before == 6
    ringlet.set_cache_limit(0)
    with ThreadPoolExecutor(8) as pool:
        uncached = list(pool.map(work, range(48)))
    for i in range(48):
        assert_array_equal([together[i], uncached[i]], [work(i)] * 2)


def test_the_gil_is_released():
    """With switching put off, another thread runs only if the call lets go."""
    ai, stack = square(600), np.ones((16, 600, 600), "u2")
    results = []
    start, ran = threading.Event(), []
    thread = threading.Thread(target=lambda: (start.wait(), ran.append(True)))
    thread.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        start.set()
        while not ran and len(results) < 50:
            results.append(ai.integrate1d(stack, 100 + len(results)))
        assert ran
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.parametrize("start", ["fork", "spawn", "forkserver"])
def test_process_pools(start):
    source = f"""{SETUP}
    import functools
    expected = ai.integrate1d(stack, 50)
    with multiprocessing.get_context("{start}").Pool(2) as pool:
        results = pool.map(functools.partial(ai.integrate1d, npt=50), stack)
        print(np.array_equal([each.intensity for each in results], expected.intensity))
        print(results[0].unit, results[0].poni.dist)
        try:
            pool.apply(ringlet.load, ("absent.poni",))
        except FileNotFoundError as error:
            print(isinstance(error, ringlet.FileError), error.path)
    """
    assert script(source).splitlines() == ["True", "q_nm^-1 0.1", "True absent.poni"]


def test_files_and_scans_work_after_a_fork():
    command("simulate --detector Pilatus100k --calibrant Si --frames 40 -o scan_master.h5")
    source = f"""{SETUP}
    file = ringlet.open("scan_master.h5")
    scan = lambda: ringlet.integrate_files("scan_master.h5", poni="scan.poni").intensity
    frames, patterns = file[:], scan()
    in_child(lambda: np.array_equal(file[:], frames) and np.array_equal(scan(), patterns))
    """
    assert script(source) == "True"


def test_a_fork_waits_for_other_threads_calls():
    source = f"""{SETUP}
    def keep_busy():
        while True:
            ai.integrate1d(stack, int(time.time() * 1000) % 50 + 10)
    for _ in range(2):
        threading.Thread(target=keep_busy, daemon=True).start()
    expected = ai.integrate1d(stack, 5).intensity
    for _ in range(15):
        in_child(lambda: np.array_equal(ai.integrate1d(stack, 5).intensity, expected))
    """
    assert script(source).split() == ["True"] * 15


def test_a_process_may_end_while_daemon_threads_work():
    np.save("frames.npy", noise(3, 619, 487))
    source = f"""{SETUP}
    def repeat(work):
        while True:
            work()
    for work in (lambda: ai.integrate1d(stack, 9), lambda: ai.integrate_files(["frames.npy"] * 50)):
        threading.Thread(target=repeat, args=(work,), daemon=True).start()
    time.sleep(0.3)
    print("done")
    """
    assert script(source) == "done"


def test_a_fork_during_a_scan_fails_clearly():
    np.save("frames.npy", noise(3, 619, 487))
    source = f"""{SETUP}
    file = ringlet.open("frames.npy")
    def progress(done, total):
        if done == 0:
            in_child(lambda: (file.close(), ai.integrate1d(stack, 5)))
    print(len(ai.integrate_files("frames.npy", progress=progress).intensity))
    """
    child, parent = script(source).splitlines()
    assert "Error this process was forked while" in child and '"spawn"' in child
    assert parent == "3"


@needs_opencl
@pytest.mark.parametrize(
    "start_driver",
    ['ai.integrate1d(stack[0], 5, device="opencl:0")', "__import__('pyopencl').get_platforms()"],
)
def test_opencl_after_a_fork_fails_clearly(start_driver):
    source = f"""{SETUP}
    {start_driver}
    in_child(lambda: ai.integrate1d(stack[0], 5, device="opencl:0"))
    in_child(lambda: (ai.reset(), ai.integrate1d(stack[0], 5).compute_engine)[1])
    """
    opencl, native = script(source).splitlines()
    assert opencl.startswith("DeviceError") and '"spawn"' in opencl
    assert native == "cpu"


@needs_opencl
def test_a_child_may_start_opencl_itself():
    source = f"""{SETUP}
    ai.integrate1d(stack[0], 5)
    in_child(lambda: ai.integrate1d(stack[0], 5, device="opencl:0").compute_engine)
    """
    assert script(source).startswith("opencl:0")
