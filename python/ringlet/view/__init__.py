"""OpenGL vertex buffers that kernels write, and a viewer that draws them.

viewer = ringlet.view.Viewer()
positions = ringlet.view.SharedBuffer(viewer.interop, (1000, 2))
with positions.acquire() as array:
    move(array)
viewer.draw([ringlet.view.Points(positions)])
"""

import sys

if f"{__name__}._native" not in sys.modules:
    raise ImportError(
        "this Ringlet was built without ringlet.view; install libglfw3-dev, libepoxy-dev and "
        "libglm-dev, and then build it again",
        name=__name__,
    )

from ringlet.view._buffers import Interop, SharedBuffer, acquire
from ringlet.view._drawables import ColourScale, LineStrip, Points, Spheres, TrailHistory, Trails
from ringlet.view._viewer import Camera, Controls, Viewer, numbered_path

__all__ = [
    "Camera",
    "ColourScale",
    "Controls",
    "Interop",
    "LineStrip",
    "Points",
    "SharedBuffer",
    "Spheres",
    "TrailHistory",
    "Trails",
    "Viewer",
    "acquire",
    "numbered_path",
]
