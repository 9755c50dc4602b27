"""Flows with published answers, at any resolution."""

import numpy as np
from ringlet import grid

# Ghia, Ghia and Shin, J. Comput. Phys. 48, 387 (1982): y, and u at x = 0.5 for Re 100 and 1000.
GHIA = np.array(
    [
        [0.0547, -0.03717, -0.18109],
        [0.0625, -0.04192, -0.20196],
        [0.0703, -0.04775, -0.22220],
        [0.1016, -0.06434, -0.29730],
        [0.1719, -0.10150, -0.38289],
        [0.2813, -0.15662, -0.27805],
        [0.4531, -0.21090, -0.10648],
        [0.5000, -0.20581, -0.06080],
        [0.6172, -0.13641, 0.05702],
        [0.7344, 0.00332, 0.18719],
        [0.8516, 0.23151, 0.33304],
        [0.9531, 0.68717, 0.46604],
        [0.9609, 0.73722, 0.51117],
        [0.9688, 0.78871, 0.57492],
        [0.9766, 0.84123, 0.65928],
    ]
)

# Schäfer and Turek's case 2D-1: the coefficients of drag and lift.
DRAG, LIFT = 5.579535, 0.010619


def cavity_error(reynolds, size, turns, **options):
    """The largest difference from Ghia's profile, in lid speeds. `size` is odd."""
    speed = 0.1
    dh = grid.DataHandling((size, size))
    fluid = grid.LatticeBoltzmann(dh, speed * size / reynolds, **options)
    fluid.boundaries.set(fluid.wall((speed, 0)), "+y")
    fluid.run(round(turns * size / speed))
    profile = dh.gather(fluid.velocity[0], size // 2) / speed
    found = np.interp(GHIA[:, 0], (np.arange(size) + 0.5) / size, profile)
    return abs(found - GHIA[:, 1 + (reynolds == 1000)]).max()


def cylinder_coefficients(cells, seconds, **options):
    """`cells` across the cylinder are a multiple of 10."""
    spacing, mean = 0.1 / cells, 0.04
    dh = grid.DataHandling((22 * cells, 41 * cells // 10), spacing=spacing)
    x, y = dh.position
    fluid = grid.LatticeBoltzmann(dh, mean * cells / 20, **options)
    profile = (6 * mean * y * (0.41 - y) / 0.41**2, 0)
    distance = grid.sqrt((x - 0.2) ** 2 + (y - 0.2) ** 2) - 0.05
    cylinder = fluid.wall(distance=distance)
    fluid.boundaries.set(fluid.inflow(profile), "-x")
    fluid.boundaries.set(fluid.outflow("+x"), "+x")
    fluid.boundaries.set(cylinder, distance < 0)
    fluid.initialize(profile)
    fluid.run(round(seconds * 0.2 / spacing / mean))
    return 2 * np.array(fluid.force_on(cylinder)) / (mean**2 * cells)
