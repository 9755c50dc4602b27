"""A sliding lid drives a vortex in a square box, at a Reynolds number of 400."""

import numpy as np
from ringlet import grid

size, lid = 96, 0.1
dh = grid.DataHandling((size, size), spacing=1 / size, dtype=np.float32)
fluid = grid.LatticeBoltzmann(dh, viscosity=lid * size / 400)
fluid.boundaries.set(fluid.wall(velocity=(lid, 0)), "+y")
fluid.run(20_000)

u, v = fluid.velocity
grid.plot(dh, grid.sqrt(u**2 + v**2) / lid, "cavity.png", label="speed", overwrite=True)
grid.write_vtk(dh, "cavity.vti", {"velocity": (u, v), "pressure": fluid.pressure}, overwrite=True)
print(f"{dh.min(u / lid, size // 2):.3f} is the fastest flow back")
