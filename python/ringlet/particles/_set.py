"""The particle set."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ringlet._errors import ArgumentError
from ringlet._values import instance
from ringlet.algo._array import DeviceArray
from ringlet.algo._device import Device, DeviceLike, chosen
from ringlet.algo._types import DTYPES, Element, HostArray, count_of, number_type
from ringlet.particles import _native
from ringlet.particles._arguments import Parameter, doubles, parameters_of


class ParticleSet:
    """Particles on one device, with an array for each attribute. It starts empty.

    All have a `position` and an `id`, which counts them in the order in which they were emitted. A
    neighbour search reorders the device's arrays; NumPy arrays are always in the order of the ids.
    """

    __module__ = "ringlet.particles"

    def __init__(
        self,
        capacity: int,
        *,
        dimensions: int = 3,
        dtype: DTypeLike = np.float32,
        device: DeviceLike = None,
    ) -> None:
        self._device = chosen(device)
        self._native = _native.Set.make(
            self._device._queue,
            count_of("capacity", capacity),
            count_of("dimensions", dimensions),
            DTYPES.index(number_type("dtype", dtype)),
        )

    @staticmethod
    def _of(native: _native.Set, device: Device) -> "ParticleSet":
        particles = object.__new__(ParticleSet)
        particles._native, particles._device = native, device
        return particles

    @property
    def device(self) -> Device:
        return self._device

    @property
    def dimensions(self) -> int:
        return self._native.dimensions()

    @property
    def dtype(self) -> np.dtype[np.generic]:
        """Of the positions, and `real` in kernels."""
        return DTYPES[self._native.dtype("position")]

    @property
    def capacity(self) -> int:
        return self._native.capacity()

    @property
    def names(self) -> list[str]:
        return self._native.names()

    def add(self, name: str, components: int = 1, dtype: DTypeLike | None = None) -> None:
        """A new attribute of zeros, with 1 to 4 components. By default it has the set's type."""
        kind = number_type("dtype", self.dtype if dtype is None else dtype)
        self._native.add(text(name), count_of("components", components), DTYPES.index(kind))

    def _array(self, name: str, other: bool) -> DeviceArray:
        native, (code, lanes) = self._native.array(text(name), other)
        return DeviceArray(self._device, native, Element(DTYPES[code], lanes))

    def __getitem__(self, name: str) -> DeviceArray:
        """The attribute's present array, not a copy. A vector has four lanes, the spare ones 0.

        Sorting, removing and swap() move an attribute to its other array, so ask again after them.
        """
        return self._array(name, False)

    def next(self, name: str) -> DeviceArray:
        """The other array, with undefined content. swap() makes it the present one."""
        return self._array(name, True)

    def swap(self, name: str) -> None:
        self._native.swap(text(name))

    def emit(self, count: int) -> int:
        """Appends particles whose attributes are 0, and gives the place of the first."""
        return self._native.emit(count_of("count", count))

    def duplicate(self, condition: str, /, **parameters: Parameter) -> int:
        """Appends a copy of each particle `i` that meets a condition in OpenCL C, like emit()."""
        values = parameters_of(parameters, self._device)
        return self._native.duplicate(instance("condition", condition, str), values)

    def remove(self, condition: str, /, **parameters: Parameter) -> int:
        """`remove("position[i].z < p.floor", floor=0.0)` gives the count of those that went."""
        values = parameters_of(parameters, self._device)
        return self._native.remove(instance("condition", condition, str), values)

    def _shape(self, name: str) -> tuple[int, ...]:
        components = self._native.components(text(name))
        return (len(self),) if components == 1 else (len(self), components)

    def assign(self, name: str, values: ArrayLike) -> None:
        """From [particle] or [particle, component], or one particle's value for all."""
        numbers, shape = doubles(name, values), self._shape(name)
        if numbers.shape not in (shape, shape[1:], ()):
            raise ArgumentError(f"{name} has the shape {shape}, not {numbers.shape}")
        self._native.assign(name, np.ascontiguousarray(np.broadcast_to(numbers, shape)))

    def gather(self, name: str) -> HostArray:
        """Waits for the device, and copies the attribute into a new NumPy array."""
        stored = self._native.gather(text(name))
        return stored.view(DTYPES[self._native.dtype(name)]).reshape(self._shape(name))

    def __len__(self) -> int:
        return self._native.size()

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __repr__(self) -> str:
        return f"<ringlet.particles.ParticleSet of {len(self)}: {', '.join(self.names)}>"


def text(name: str) -> str:
    return instance("the name of an attribute", name, str)
