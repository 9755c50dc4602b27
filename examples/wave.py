"""A kernel writes a sine wave into a vertex buffer, and a window shows it moving.

Given the name of a PNG file, the program saves one frame instead.
"""

import sys

from ringlet import algo, view

picture = sys.argv[1] if len(sys.argv) > 1 else None
viewer = view.Viewer(900, 360, headless=picture is not None)
print(viewer.interop.description)
wave = algo.Elementwise(
    "float2* point, float step, float time",
    "float x = i * step; point[i] = (float2)(x, sin(2 * x - time));",
)
line = view.SharedBuffer(viewer.interop, (1000, 2))
viewer.camera = view.Camera(target=(6, 0), span=5.2, flat=True)

time = 0.0
while not (keys := viewer.poll()).closed:
    if keys.reset:
        time = 0.0
    if not keys.paused or keys.step:
        time += 0.05
    with line.acquire() as points:
        wave(points, 12 / 999, time)
    viewer.draw([view.LineStrip(line, colour=(0.3, 0.8, 1))])
    if picture:
        viewer.save_png(picture, overwrite=True)
        break
