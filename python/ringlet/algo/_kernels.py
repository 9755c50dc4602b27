"""Kernels from an argument list and a body."""

from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from ringlet._errors import ArgumentError
from ringlet.algo import _native
from ringlet.algo._arguments import Arguments
from ringlet.algo._array import DeviceArray, is_foreign
from ringlet.algo._device import Device, DeviceLike, Event, HasHandle, chosen, handle_of
from ringlet.algo._operator import code, common
from ringlet.algo._types import count_of

Native = TypeVar("Native", _native.Elementwise, _native.Kernel)


class _Compiled(Generic[Native]):
    """Compiled at once for one device, and later for any other that a call's arrays are on."""

    _kind: type[Native]

    def __init__(
        self,
        arguments: str,
        body: str,
        *,
        preamble: str = "",
        name: str = "unnamed",
        flags: str = "",
        device: DeviceLike = None,
    ) -> None:
        self._common = common(arguments, preamble, name, flags)
        self._body = code("body", body)
        self._name = name
        self._device = chosen(device)
        self._by_device: dict[Device, tuple[Native, Arguments]] = {}
        self._for(self._device)

    def _for(self, device: Device) -> tuple[Native, Arguments]:
        if device not in self._by_device:
            kernel = self._kind.make(device._queue, self._common, self._body)
            self._by_device[device] = kernel, Arguments(self._name, kernel, device)
        return self._by_device[device]

    def _device_of(self, arguments: tuple[Any, ...]) -> Device:
        for given in arguments:
            if isinstance(given, DeviceArray):
                return given._device
            if is_foreign(given) and given.queue is not None:
                return Device.adopt(given.queue)
        return self._device

    @property
    def source(self) -> str:
        """All the OpenCL C that the compiler saw."""
        return self._for(self._device)[0].source

    def __repr__(self) -> str:
        return f"<ringlet.algo.{type(self).__name__} {self._name}({self._common[0]})>"


class Elementwise(_Compiled[_native.Elementwise]):
    """Runs an OpenCL C body for each element `i` of `n`, with a launch that suits the device.

        axpy = Elementwise("float* y, const float* x, float a", "y[i] += a * x[i];")
        axpy(y, x, 2.0)

    `preamble` holds types and functions, `flags` are for the compiler, and `name` for errors and
    the profile.
    """

    __module__ = "ringlet.algo"
    _kind = _native.Elementwise

    def __call__(self, *arguments: Any, count: int | None = None) -> None:
        """Enqueues the kernel. `count` is by default the length of the arrays used as `name[i]`."""
        device = self._device_of(arguments)
        kernel, convert = self._for(device)
        size = None if count is None else count_of("count", count)
        kernel.run(device._queue, size, convert(arguments))


class Kernel(_Compiled[_native.Kernel]):
    """Like Elementwise, for a launch that the caller chooses, with local memory and barriers.

    `i` counts the work-items with the first axis fastest, and `n` is their number.
    """

    __module__ = "ringlet.algo"
    _kind = _native.Kernel

    @property
    def max_work_group(self) -> int:
        """The most work-items in a work-group, on the device that it was made for."""
        return self._for(self._device)[0].max_work_group

    def __call__(
        self,
        *arguments: Any,
        global_size: int | Sequence[int],
        group_size: int | Sequence[int] | None = None,
        wait_for: Iterable[Event | HasHandle] = (),
    ) -> Event:
        """Enqueues the kernel on one to three axes. A `group_size` must divide the global size."""
        device = self._device_of(arguments)
        kernel, convert = self._for(device)
        sizes = _axes("global_size", global_size)
        group = [] if group_size is None else _axes("group_size", group_size)
        after = [_event(each) for each in wait_for]
        return Event(kernel.run(device._queue, sizes, group, after, convert(arguments)))


def _axes(name: str, sizes: int | Sequence[int]) -> list[int]:
    axes = [count_of(name, each) for each in (sizes if np.iterable(sizes) else [sizes])]
    if not 1 <= len(axes) <= 3:
        raise ArgumentError(f"{name} must have one to three axes, not {len(axes)}")
    return axes


def _event(given: Event | HasHandle) -> _native.Event:
    if isinstance(given, Event):
        return given._native
    if isinstance(given, int):
        raise TypeError(f"wait_for takes events, not {given!r}")
    return _native.Event.adopt(handle_of("each of wait_for", given, "Event"))
