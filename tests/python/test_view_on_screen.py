"""ringlet.view under Xvfb. Each test has a process of its own, which ends before the server."""

import textwrap

import pytest
from helpers import script
from screen import xvfb

START = """
import gc, time
import numpy as np, pytest, ringlet
from ringlet import algo, view
from screen import glx_context, press
"""


@pytest.fixture(scope="module")
def run():
    with xvfb() as display:
        yield lambda source: script(START + textwrap.dedent(source), DISPLAY=display)


def test_a_kernel_writes_the_buffer_that_pyopengl_draws(run):
    run("""
        from OpenGL import GL

        algo.devices()
        lift = algo.Elementwise("float2* p", "p[i].y += 0.5f;")
        with glx_context():
            name = GL.glGenBuffers(1)
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, name)
            GL.glBufferData(GL.GL_ARRAY_BUFFER, 16, None, GL.GL_DYNAMIC_DRAW)
            GL.glEnableClientState(GL.GL_VERTEX_ARRAY)
            GL.glVertexPointer(2, GL.GL_FLOAT, 0, None)
            for sharing in ("auto", "off"):
                interop = view.Interop(sharing=sharing)
                known_to_share = sharing != "off" and b"NVIDIA" in GL.glGetString(GL.GL_VENDOR)
                assert interop.shared or not known_to_share, interop
                buffer = view.SharedBuffer.wrap(interop, name, (np.float32, 2))
                assert buffer.shape == (2, 2)
                start = (np.float32([[10, 20], [50, 5]]) + 0.5) / 32 - 1
                GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, 16, start)
                with buffer.acquire() as points:
                    lift(points)
                GL.glClear(GL.GL_COLOR_BUFFER_BIT)
                GL.glDrawArrays(GL.GL_POINTS, 0, 2)
                red = GL.glReadPixels(0, 0, 64, 64, GL.GL_RED, GL.GL_FLOAT)
                assert np.argwhere(red).tolist() == [[21, 50], [36, 10]]
            del buffer
            assert GL.glIsBuffer(name) and GL.glGetIntegerv(GL.GL_ARRAY_BUFFER_BINDING) == name
    """)


def test_buffers_may_outlive_the_callers_context(run):
    run("""
        from OpenGL import GL

        with glx_context():
            interop = view.Interop()
            old, last = view.SharedBuffer(interop, 4), view.SharedBuffer(interop, 4)
        with pytest.raises(ringlet.DeviceError, match="no OpenGL context"), old.acquire():
            pass
        # It may well have the first one's address, and has a buffer of the same name.
        with glx_context():
            name = old.id
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, name)
            with pytest.raises(ringlet.DeviceError, match="another OpenGL context"), old.acquire():
                pass
            del old
            gc.collect()
            assert GL.glIsBuffer(name)
    """)


def test_keys_reach_the_loop(run):
    run("""
        viewer = view.Viewer(100, 100)
        viewer.draw([view.Points(view.SharedBuffer(viewer.interop, (1, 2)))])
        for key, flags in [
            ("r", (False, False, False, True)),
            ("space", (False, True, False, False)),
            ("Right", (False, True, True, False)),
            ("q", (True, True, False, False)),
        ]:
            press(key)
            deadline = time.monotonic() + 5
            while viewer.poll() != view.Controls(*flags):
                assert time.monotonic() < deadline, key
    """)
