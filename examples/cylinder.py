"""A cylinder in a channel sheds vortices, at a Reynolds number of 100."""

import numpy as np
from ringlet import grid

cells, mean = 20, 0.05  # across the cylinder, and a step's way at the mean speed
dh = grid.DataHandling((440, 82), spacing=0.1 / cells, dtype=np.float32)
x, y = dh.position
fluid = grid.LatticeBoltzmann(dh, viscosity=mean * cells / 100)
profile = (6 * mean * y * (0.41 - y) / 0.41**2, 0)
distance = grid.sqrt((x - 0.2) ** 2 + (y - 0.2) ** 2) - 0.05
cylinder = fluid.wall(distance=distance)
fluid.boundaries.set(fluid.inflow(profile), "-x")
fluid.boundaries.set(fluid.outflow("+x"), "+x")
fluid.boundaries.set(cylinder, distance < 0)
fluid.initialize(profile)
fluid.run(24_000)

u, v = fluid.velocity
speed = grid.where(distance < 0, float("nan"), grid.sqrt(u**2 + v**2) / mean)
grid.plot(dh, speed, "cylinder.png", label="speed", overwrite=True)
print(f"{2 * fluid.force_on(cylinder)[0] / (mean**2 * cells):.2f} is the drag coefficient")
