"""Particles in files."""

from collections.abc import Iterable
from typing import Self

from ringlet._errors import ArgumentError
from ringlet._values import PathName, encode_path, instance, switch
from ringlet.algo._types import HostArray
from ringlet.particles import _native
from ringlet.particles._arguments import names_of
from ringlet.particles._simulation import Simulation


def read_particles(path: PathName) -> dict[str, HostArray]:
    """The attributes in a CSV or NumPy file, or in the last frame of an H5MD file, as doubles."""
    return {
        name: values if components == 1 else values.reshape(-1, components)
        for name, (components, values) in _native.read_particles(encode_path(path)).items()
    }


class Trajectory:
    """Frames on their way into a file, which gets its name on close() or at the end of a `with`.

    After a kill or an error, they are in NAME.partial or in the numbered files.
    The name decides the format: .h5 or .h5md for H5MD, .pvd for a VTK series, .vtp for the last
    frame alone, or .ply. `attributes` go beside `position` and `id`, and are by default all.
    """

    __module__ = "ringlet.particles"

    def __init__(
        self,
        simulation: Simulation,
        path: PathName,
        *,
        attributes: Iterable[str] | None = None,
        overwrite: bool = False,
    ) -> None:
        self._native: _native.Trajectory | None = _native.Trajectory.open(
            instance("simulation", simulation, Simulation)._native,
            encode_path(path),
            names_of(attributes),
            switch("overwrite", overwrite),
        )

    def append(self) -> None:
        """Adds the present step, unless it is the last one added."""
        if self._native is None:
            raise ArgumentError("the trajectory is closed")
        self._native.append()

    def close(self) -> None:
        """Appends, and gives the file its name."""
        native, self._native = self._native, None
        if native is not None:
            native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        if kind in (None, KeyboardInterrupt):
            self.close()
        native, self._native = self._native, None
        if native is not None:
            native.drop()
