"""Stencil kernels from expressions, with their arrays, boundaries and lattice Boltzmann.

dh = ringlet.grid.DataHandling((40, 40), periodic=True)
u, v = dh.add_array("u"), dh.add_array("v")
smooth = dh.compile([(v[0, 0], (u[1, 0] + u[-1, 0] + u[0, 1] + u[0, -1]) / 4)])
"""

from ringlet._errors import NotFiniteError
from ringlet.grid._boundaries import BoundaryHandling, Condition, Links, dirichlet, neumann
from ringlet.grid._data import DataHandling, Kernel
from ringlet.grid._expression import Expr, Field
from ringlet.grid._files import load, plot, read_mask, save, write_vtk
from ringlet.grid._functions import (
    acos,
    asin,
    atan,
    atan2,
    ceil,
    cos,
    cosh,
    derivative,
    divergence,
    erf,
    exp,
    floor,
    gradient,
    laplacian,
    link_data,
    log,
    maximum,
    midway,
    minimum,
    named,
    parameter,
    shift,
    sin,
    sinh,
    sqrt,
    tan,
    tanh,
    to_integer,
    where,
)
from ringlet.grid._lattice_boltzmann import LatticeBoltzmann

__all__ = [
    "BoundaryHandling",
    "Condition",
    "DataHandling",
    "Expr",
    "Field",
    "Kernel",
    "LatticeBoltzmann",
    "Links",
    "NotFiniteError",
    "acos",
    "asin",
    "atan",
    "atan2",
    "ceil",
    "cos",
    "cosh",
    "derivative",
    "dirichlet",
    "divergence",
    "erf",
    "exp",
    "floor",
    "gradient",
    "laplacian",
    "link_data",
    "load",
    "log",
    "maximum",
    "midway",
    "minimum",
    "named",
    "neumann",
    "parameter",
    "plot",
    "read_mask",
    "save",
    "shift",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
    "to_integer",
    "where",
    "write_vtk",
]
