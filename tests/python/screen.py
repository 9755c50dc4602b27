"""An X server of the tests' own, and OpenGL contexts that Ringlet did not make."""

import contextlib
import ctypes
import os
import subprocess


@contextlib.contextmanager
def xvfb():
    """Gives the name of the display."""
    reading, writing = os.pipe()
    line = f"Xvfb -displayfd {writing} -screen 0 1024x768x24 -nolisten tcp -noreset"
    with subprocess.Popen(line.split(), pass_fds=[writing], stderr=subprocess.DEVNULL) as server:
        os.close(writing)
        try:
            with open(reading) as answer:
                number = answer.readline().strip()
            assert number, "Xvfb did not start"
            yield f":{number}"
        finally:
            server.terminate()


def press(key):
    """Types a key, through the X server, into the window in the top left corner."""
    x11, xtest = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXtst.so.6")
    x11.XOpenDisplay.restype = ctypes.c_void_p
    display = ctypes.c_void_p(x11.XOpenDisplay(None))
    code = x11.XKeysymToKeycode(display, x11.XStringToKeysym(key.encode())) & 255
    xtest.XTestFakeMotionEvent(display, 0, 20, 20, 0)
    for down in (1, 0):
        xtest.XTestFakeKeyEvent(display, code, down, 0)
    x11.XCloseDisplay(display)


@contextlib.contextmanager
def glx_context():
    """A current context that draws into 64 x 64 pixels, as a program's toolkit would make it."""
    from OpenGL import GLX

    def ints(*values):
        return (ctypes.c_int * (len(values) + 1))(*values)

    x11 = ctypes.CDLL("libX11.so.6")
    x11.XOpenDisplay.restype = ctypes.POINTER(GLX.Display)
    display = x11.XOpenDisplay(None)
    wanted = ints(
        GLX.GLX_DRAWABLE_TYPE, GLX.GLX_PBUFFER_BIT, GLX.GLX_RED_SIZE, 8, GLX.GLX_DOUBLEBUFFER, 0
    )
    config = GLX.glXChooseFBConfig(display, 0, wanted, ctypes.byref(ctypes.c_int()))[0]
    size = ints(GLX.GLX_PBUFFER_WIDTH, 64, GLX.GLX_PBUFFER_HEIGHT, 64)
    surface = GLX.glXCreatePbuffer(display, config, size)
    context = GLX.glXCreateNewContext(display, config, GLX.GLX_RGBA_TYPE, None, True)
    assert GLX.glXMakeContextCurrent(display, surface, surface, context)
    yield
    GLX.glXMakeContextCurrent(display, 0, 0, None)
    GLX.glXDestroyContext(display, context)
