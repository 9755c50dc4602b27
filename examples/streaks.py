"""Tracers show the vortices behind a cylinder. Neither they nor the flow leave the device.

Given the name of a PNG file, the program saves the last picture instead of opening a window.
"""

import sys

import numpy as np
from ringlet import grid, particles, scenes, view

picture = sys.argv[1] if len(sys.argv) > 1 else None
viewer = view.Viewer(1280, 360, headless=picture is not None)

cells, mean = 20, 0.05  # across the cylinder, and a step's way at the mean speed
dh = grid.DataHandling((440, 82), spacing=0.1 / cells, dtype=np.float32, device=viewer.device)
x, y = dh.position
fluid = grid.LatticeBoltzmann(dh, viscosity=mean * cells / 100)
profile = (6 * mean * y * (0.41 - y) / 0.41**2, 0)
distance = grid.sqrt((x - 0.2) ** 2 + (y - 0.2) ** 2) - 0.05
fluid.boundaries.set(fluid.inflow(profile), "-x")
fluid.boundaries.set(fluid.outflow("+x"), "+x")
fluid.boundaries.set(fluid.wall(distance=distance), distance < 0)
fluid.initialize(profile)

# In metres a second, of which the mean is 1. NaN marks the cylinder.
velocity = [grid.where(distance < 0, float("nan"), part / mean) for part in fluid.velocity]
field = particles.SampledField(dh.gather_on_device(velocity), dh.shape)
flow_steps = 20
smoke = particles.tracers(
    field=field,
    box=((0, 0), (2.2, 0.41)),
    source=((0.1, 0.17), (0.14, 0.23)),
    count=30_000,
    lifetime=2.5,
    dt=flow_steps * mean * 0.1 / cells,
    device=viewer.device,
)


def advance_flow() -> None:
    fluid.run(flow_steps)
    field.values.set(dh.gather_on_device(velocity))


smoke.each_step(advance_flow)
scenes.play(viewer, smoke, 1000 if picture else None, png=picture, overwrite=True, trails=0)
print(f"{smoke.particles.gather('position')[:, 1].std():.3f} m is the spread of the wake")
