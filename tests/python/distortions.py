"""Small distorted detectors, and a plain float64 account of where their pixels lie."""

from pathlib import Path

import numpy as np
from scipy.interpolate import bisplev

SHAPE = (70, 90)
PIXELS = (4e-4, 5e-4)
POSE = dict(dist=0.03, poni1=0.0123, poni2=0.0191, rot1=0.05, rot2=-0.08, rot3=0.4)
STEPS = [(0, 0), (1, 0), (1, 1), (0, 1)]


def write_spline(name="a.spline", seed=0):
    """Returns the shifts along the rows and the columns, in FITPACK's form."""

    def block(values):
        rows = [values[at : at + 5] for at in range(0, len(values), 5)]
        return "".join("".join(f"{value:14.7E}" for value in row) + "\n" for row in rows)

    random = np.random.default_rng(seed)
    text = "SPATIAL DISTORTION SPLINE INTERPOLATION COEFFICIENTS\n\n  VALID REGION\n"
    text += block([0, 0, SHAPE[1], SHAPE[0]]) + "\n  GRID SPACING, X-PIXEL SIZE, Y-PIXEL SIZE\n"
    text += block([2000, PIXELS[1] * 1e6, PIXELS[0] * 1e6])
    shifts = {}
    for axis, inner_x, inner_y in ("X", [30, 55], [31]), ("Y", [41], [20, 35, 50]):
        x, y = [0] * 4 + inner_x + [SHAPE[1]] * 4, [0] * 4 + inner_y + [SHAPE[0]] * 4
        heights = random.uniform(-1, 1, (len(x) - 4) * (len(y) - 4)).round(4) + 1.5
        text += f"\n  {axis}-DISTORTION\n{len(x):6}{len(y):6}\n" + block(x) + block(y)
        text += block(heights * (1 if axis == "X" else -1))
        shifts[axis] = [x, y, heights * (1 if axis == "X" else -1), 3, 3]
    Path(name).write_text(text)
    return shifts["Y"], shifts["X"]


def spline_points(shifts, down, right):
    """(height, axis 1, axis 2) at that fraction of every pixel."""
    rows, columns = np.arange(SHAPE[0]) + down, np.arange(SHAPE[1]) + right
    u = (rows[:, None] + bisplev(columns, rows, shifts[0]).T) * PIXELS[0]
    v = (columns + bisplev(columns, rows, shifts[1]).T) * PIXELS[1]
    return np.stack([0 * u, u, v], -1)


def grid_corners():
    rows, columns = np.indices(SHAPE)
    corners = [(0 * rows, (rows + i) * PIXELS[0], (columns + j) * PIXELS[1]) for i, j in STEPS]
    return np.moveaxis(np.array(corners), (0, 1), (2, 3))


def modules():
    """The two halves have changed places, and one is turned and stands apart."""
    corners = np.roll(grid_corners(), 35, 0)
    _, u, v = np.moveaxis(corners[:35].copy(), -1, 0)
    corners[:35, ..., 1], corners[:35, ..., 2] = u + 0.02 * v + 0.002, v - 0.02 * u
    return corners.astype("f4")


def curved():
    corners = modules().astype("f8")
    angle = (corners[..., 2] - 0.02) / 0.04
    corners[..., 0], corners[..., 2] = 0.04 * (np.cos(angle) - 1), 0.02 + 0.04 * np.sin(angle)
    return corners.astype("f4")


def from_sample(points, pose=POSE):
    return points + np.array([pose["dist"], -pose["poni1"], -pose["poni2"]])


def normals(corners):
    corners = corners.astype("f8")
    normal = np.cross(corners[:, :, 2] - corners[:, :, 0], corners[:, :, 3] - corners[:, :, 1])
    return normal / np.linalg.norm(normal, axis=-1, keepdims=True)


def cosines(rays, normal):
    return abs((rays * normal).sum(-1)) / np.linalg.norm(rays, axis=-1)


def entry_points(rays, normal, mu, thickness):
    """By bisection on the angle of incidence, with the mean path from a quadrature."""
    height = (rays * normal).sum(-1, keepdims=True)
    sideways = rays - height * normal
    reach = np.linalg.norm(sideways, axis=-1, keepdims=True)
    nodes, weights = np.polynomial.legendre.leggauss(12)
    low, high = 0 * reach, 0 * reach + np.pi / 2
    for _ in range(45):
        angle = (low + high) / 2
        path = 1 / mu
        if thickness:
            paths = (nodes + 1) / 2 * thickness / np.cos(angle)
            stopped = weights * np.exp(-mu * paths)
            path = (stopped * paths).sum(-1, keepdims=True) / stopped.sum(-1, keepdims=True)
        beyond = abs(height) * np.tan(angle) + path * np.sin(angle) > reach
        low, high = np.where(beyond, low, angle), np.where(beyond, angle, high)
    return height * normal + sideways / reach * abs(height) * np.tan(angle)


def in_laboratory(rays, pose=POSE):
    """x, y and z."""

    def turn(first, second, angle):
        cos, sin = np.cos(angle), np.sin(angle)
        return cos * first - sin * second, sin * first + cos * second

    z, y, x = np.moveaxis(rays, -1, 0)
    z, x = turn(z, x, pose["rot1"])
    y, z = turn(y, z, pose["rot2"])
    y, x = turn(y, x, pose["rot3"])
    return x, y, z


def two_theta(rays):
    x, y, z = in_laboratory(rays)
    return np.degrees(np.arctan2(np.hypot(x, y), z))
