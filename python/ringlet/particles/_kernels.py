"""Users' kernels, and the neighbour search that they can loop over."""

from collections.abc import Mapping
from typing import Self

from ringlet._errors import ArgumentError
from ringlet._values import instance, number
from ringlet.algo._device import Device
from ringlet.algo._types import count_of
from ringlet.particles import _native
from ringlet.particles._arguments import Box, Parameter, axes_of, corners, parameters_of
from ringlet.particles._set import ParticleSet


class Neighbours:
    """Finds all particles that are nearer to each other than a radius, however many there are.

    `box` is (low, high). `periodic` is True, or the letters of some axes, such as "xy".
    """

    __module__ = "ringlet.particles"

    def __init__(
        self, particles: ParticleSet, box: Box, radius: float, *, periodic: bool | str = False
    ) -> None:
        self._particles = instance("particles", particles, ParticleSet)
        low, high = corners("box", box).tolist()
        letters = "xyz"[: particles.dimensions]
        word = axes_of(periodic)
        axes = {"all": letters, "none": ""}.get(word, word)
        if len(low) != len(letters) or set(axes) - set(letters):
            raise ArgumentError(f"box and periodic must fit the particles' axes, {letters}")
        code = [*low, 0.0][:3], [*high, 0.0][:3], [letter in axes for letter in "xyz"]
        self._native = _native.Neighbours.make(particles._native, code, number("radius", radius))

    def update(self) -> None:
        """Wraps and sorts the particles. Call it after they have moved."""
        self._native.update()


class Kernel:
    """OpenCL C that runs for each particle `i` of `n`.

        fall = Kernel(particles, "velocity[i] += p.dt * p.g;", {"g": (0, 0, -9.81)})

    It sees the attributes by name, `next_name[i]` for their other arrays, and the struct `p`. A
    parameter's first value decides its type: a float is `real`, an int `long`, and a vector
    `real4`. A device array is seen by its own name. Made from Neighbours, the body may hold
    `for_neighbours(other) { ... }`, with `other.index`, `.offset` and `.distance_squared`.
    """

    __module__ = "ringlet.particles"

    def __init__(
        self,
        particles: ParticleSet | Neighbours,
        body: str,
        parameters: Mapping[str, Parameter] | None = None,
        *,
        preamble: str = "",
        name: str = "unnamed",
    ) -> None:
        search = particles if isinstance(particles, Neighbours) else None
        owner = search._particles if search else instance("particles", particles, ParticleSet)
        self._device = owner.device
        self._native = _native.Kernel.compile(
            owner._native,
            search._native if search else None,
            instance("body", body, str),
            parameters_of(parameters, self._device),
            instance("preamble", preamble, str),
            instance("name", name, str),
        )

    @classmethod
    def _of(cls, native: _native.Kernel, device: Device) -> Self:
        kernel = cls.__new__(cls)
        kernel._native, kernel._device = native, device
        return kernel

    def set(self, /, **changes: Parameter) -> None:
        """Changes parameters for all later calls."""
        self._native.set(parameters_of(changes, self._device))

    def __call__(self, /, **changes: Parameter) -> None:
        """Enqueues the kernel, with parameters changed for this call."""
        self.run_from(0, **changes)

    def run_from(self, first: int, /, **changes: Parameter) -> None:
        """The same for the particles from a place on, such as those just emitted."""
        self._native.run_from(count_of("first", first), parameters_of(changes, self._device))

    @property
    def source(self) -> str:
        """All the OpenCL C that the compiler saw."""
        return self._native.source()
