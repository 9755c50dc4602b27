"""ringlet.view without a display. The library's own tests check the pictures closely."""

import gc
import threading
from pathlib import Path

import numpy as np
import pytest
import ringlet
from helpers import ROOT, script
from PIL import Image
from ringlet import algo, view


@pytest.fixture
def viewer(monkeypatch):
    """10 pixels to a unit, with the origin at row 50 and column 100."""
    monkeypatch.delenv("DISPLAY", raising=False)
    with view.Viewer(200, 100, headless=True, background=(0, 0, 0)) as opened:
        opened.camera = view.Camera(span=10, flat=True)
        yield opened


def filled(interop, values, dtype=np.float32):
    buffer = view.SharedBuffer(interop, np.shape(values), dtype)
    with buffer.acquire() as array:
        array.set(values)
    return buffer


def test_an_acquired_buffer_is_a_device_array(viewer):
    keys = filled(viewer.interop, [3, 1, 2], np.int32)
    sums = view.SharedBuffer(viewer.interop, 3, np.int32)
    with view.acquire(keys, sums) as (k, s):
        assert k.device is viewer.device is viewer.interop.device
        algo.Elementwise("int* x", "x[i] *= 10;")(k[1:])
        algo.inclusive_scan(k, out=s)
    with sums.acquire(read_only=True) as s:
        assert s.get().tolist() == [3, 13, 33]


def test_an_array_and_its_slices_end_with_their_scope(viewer):
    buffer = view.SharedBuffer(viewer.interop, (4, 2))
    with pytest.raises(KeyError), buffer.acquire() as array:
        array.fill(7)
        lent, kept = [array, array[1:][:2], array.view(np.int32)], array.copy()
        with pytest.raises(ringlet.ArgumentError, match="resized"):
            array.resize(8)
        raise KeyError
    kernel = algo.Elementwise("float2* x", "x[i] = 0;")
    with buffer.acquire() as again:
        for stale in lent:
            for use in (np.asarray, algo.sum, kept.set, lambda x: x.fill(0), lambda x: x[:1]):
                with pytest.raises(ringlet.ArgumentError, match="block has ended"):
                    use(stale)
        with pytest.raises(ringlet.ArgumentError, match="block has ended"):
            kernel(array)
        assert (again.get() == 7).all() and (kept.get() == 7).all()


def test_every_drawable_reaches_the_picture(viewer):
    def at(*points, dtype=np.float32):
        return filled(viewer.interop, points, dtype)

    history = view.TrailHistory(3)
    for x, age in ((-8, 0), (-6, 1), (-4, 0)):
        history.push(at((x, -3), (x, -4), (3 * x + 16, 0)), ages=at(0, age, 0))
    viewer.draw(
        [
            view.Points(at((-8, 3), (-6, 3)), count=1, colour=(1, 0, 0), size=6),
            view.Points(at((-4, 3, 9), dtype=float), colour=at((0, 9, 0, 255), dtype="u1")),
            view.Points(at((-2, 3), (-2, 3)), colour=(0, 0, 1, 0.4), additive=True),
            view.Spheres(at((1, 3, 0, 0)), radius=1.5, colour=(0, 1, 0)),
            view.LineStrip(at((-8, 1), (2, 1)), width=4, colour=view.ColourScale(at(5, 5), 0, 5)),
            view.Trails(history, colour=(1, 0, 0), width=4, max_jump=3),
        ]
    )
    picture = viewer.pixels()
    assert picture.shape == (100, 200, 3) and picture.dtype == np.uint8
    assert picture[20, 20:81:20].tolist() == [[255, 0, 0], [0] * 3, [0, 9, 0], [0, 0, 204]]
    assert np.flatnonzero(picture[20, 90:130, 1] > 30).size == pytest.approx(30, abs=1)
    assert np.flatnonzero(picture[30:60, 70].any(axis=1)).tolist() == [8, 9, 10, 11]
    bar = 130 + np.flatnonzero(picture[25, 130:].any(axis=1))[0]
    assert picture[40, 70] == pytest.approx(picture[25, bar].astype(int), abs=8)
    assert picture[[80, 80, 90, 90], [30, 50, 30, 50], 0] == pytest.approx([67, 194, 67, 0], abs=2)

    path = view.numbered_path(Path("frame.png"), 12)
    viewer.save_png(path)
    assert np.array_equal(Image.open("frame_0012.png"), picture)
    with pytest.raises(FileExistsError):
        viewer.save_png(path)


def test_it_draws_from_an_open_device(viewer):
    interop = view.Interop(algo.default_device())
    assert interop.device is algo.default_device() and not interop.shared
    assert interop.description.startswith("mapped copies")
    box = (10, 10), (14, 12)
    viewer.fit(box)
    assert viewer.camera.target == (12, 11, 0) and viewer.camera.flat
    viewer.draw([view.Points(filled(interop, [(12, 11)]))], box=box, caption="θ")
    assert viewer.pixels()[50, 100].tolist() == [255] * 3
    with pytest.raises(ringlet.DeviceError, match="required"):
        view.Interop(algo.default_device(), sharing="required")


def test_wrong_calls_name_their_cause(viewer):
    interop = viewer.interop
    buffer = view.SharedBuffer(interop, (2, 2))
    for call, message in [
        (lambda: view.Interop(sharing=True), "sharing must be one of"),
        (lambda: view.SharedBuffer(viewer, 3), "interop must be"),
        (lambda: view.SharedBuffer.wrap(interop, 999), "999 names no buffer"),
        (lambda: view.SharedBuffer.wrap(interop, buffer.id, ("f4", 3)), "packed triples"),
        (lambda: viewer.draw([buffer]), "draws Points"),
        (lambda: viewer.draw([view.Points(np.zeros((2, 2)))]), "positions must be a SharedBuffer"),
        (lambda: viewer.draw([view.Points(buffer, colour="red")]), "colour must hold real numbers"),
        (lambda: viewer.draw([view.Points(buffer, count=-1)]), "count must be from 0"),
        (lambda: viewer.fit([0, 1]), "corner must be 2 or 3 numbers"),
        (lambda: (viewer.close(), viewer.poll()), "closed"),
    ]:
        with pytest.raises((TypeError, ringlet.ArgumentError), match=message):
            call()


def test_another_thread_may_collect_everything(viewer):
    other = view.Viewer(8, 8, headless=True)
    buffer = filled(other.interop, [(0, 0)])
    history, scope = view.TrailHistory(), buffer.acquire()
    history.push(buffer)
    cycle = [other, buffer, history, scope, scope.__enter__()]
    cycle.append(cycle)
    del other, buffer, history, scope, cycle
    collector = threading.Thread(target=gc.collect)
    collector.start()
    collector.join()
    view.Viewer(8, 8, headless=True).close()
    viewer.make_current()
    viewer.draw([view.Points(filled(viewer.interop, [(0, 0)]))])
    assert viewer.pixels()[50, 100].tolist() == [255] * 3


def test_buffers_outlive_a_terminated_display():
    """vispy ends so, with its context still current."""
    source = """
        import ctypes, pytest, ringlet
        viewer = ringlet.view.Viewer(8, 8, headless=True)
        buffer = ringlet.view.SharedBuffer(viewer.interop, 1)
        egl = ctypes.CDLL("libEGL.so.1")
        egl.eglGetCurrentDisplay.restype = ctypes.c_void_p
        assert egl.eglTerminate(ctypes.c_void_p(egl.eglGetCurrentDisplay()))
        with pytest.raises(ringlet.DeviceError, match="no OpenGL context"), buffer.acquire():
            pass
    """
    script(source, DISPLAY="")


def test_the_example_draws_a_sine(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setattr("sys.argv", ["wave.py", "wave.png"])
    exec((ROOT / "examples/wave.py").read_text(), {})
    light = np.asarray(Image.open("wave.png"))[:, 40:860, 2].astype(float)
    light -= light.min()
    rows = (np.arange(360) + 0.5) @ light / light.sum(axis=0)
    x = 6 + (np.arange(40, 860) + 0.5 - 450) * 5.2 / 360
    assert rows == pytest.approx(180 - np.sin(2 * x - 0.05) * 360 / 5.2, abs=0.5)


REFUSAL = """
    import sys, ringlet
    {before}
    try:
        ringlet.view.Viewer(headless=True)
    except (ImportError, ringlet.DeviceError) as error:
        print(error)
"""


@pytest.mark.parametrize(
    ("broken", "advice"),
    [("libGL.so.1 libOpenGL.so.0", "install libgl1"), ("libEGL.so.1", "install libegl1")],
)
def test_a_machine_without_opengl_is_told_so(broken, advice, tmp_path):
    for name in broken.split():
        Path(name).touch()
    assert advice in script(REFUSAL.format(before=""), LD_LIBRARY_PATH=str(tmp_path), DISPLAY="")


def test_without_glfw_it_draws_headless_and_says_why(tmp_path):
    Path("libglfw.so.3").touch()
    source = "from ringlet import view; print(view.Viewer(8, 8, headless=True).interop)"
    text = script(source, LD_LIBRARY_PATH=str(tmp_path), DISPLAY="none")
    assert "through EGL (a window needs libglfw.so.3" in text


def test_a_build_without_the_layer_says_so():
    before = "del sys.modules['ringlet.view._native']"
    assert "built without ringlet.view" in script(REFUSAL.format(before=before))
