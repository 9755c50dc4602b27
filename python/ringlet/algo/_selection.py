"""Elements chosen by index or by flag."""

from typing import Any

import numpy as np

from ringlet.algo import _native
from ringlet.algo._array import DeviceArray, Values
from ringlet.algo._device import DeviceLike
from ringlet.algo._operands import Operands, Output
from ringlet.algo._types import Element


def gather(
    values: Values,
    indices: Values,
    *,
    out: Output | None = None,
    trusted: bool = False,
    device: DeviceLike = None,
) -> Any:
    """values[indices]. An index that is negative or too large raises, and nothing is written.

    With `trusted`, the call does not wait for that check, and such an index gives any value.
    """
    call = Operands(device, values=values, indices=indices, out=out)
    source, places = call["values"], call.indices("indices")
    target = call.room(len(places), source._element)
    _native.gather(call.queue, source._native, places._native, target._native, bool(trusted))
    return call.deliver(target, like="values")


def scatter(
    values: Values,
    indices: Values,
    out: Output,
    *,
    trusted: bool = False,
    device: DeviceLike = None,
) -> Any:
    """Does out[indices] = values, and returns `out`. Of equal indices, the last wins.

    An index that is negative or too large raises, and nothing is written. `trusted` promises that
    there is none and that no two are equal, which spares a check and a sort.
    """
    if out is None:
        raise TypeError("out must be a device array or a NumPy array, not None")
    call = Operands(device, values=values, indices=indices, out=out)
    source = call.converted("values", call.out_type())
    target, places = call["out"], call.indices("indices")
    _native.scatter(call.queue, source._native, places._native, target._native, bool(trusted))
    return call.deliver(target)


def compact(values: Values, flags: Values, *, device: DeviceLike = None) -> Any:
    """The values whose flag is not 0, in their order. A Scanner can fuse in any condition."""
    call = Operands(device, values=values, flags=flags)
    source = call["values"]
    kept = _native.compact(call.queue, source._native, call["flags"]._native)
    return call.deliver(DeviceArray(call.device, kept, source._element), like="values")


def nonzero(flags: Values, *, device: DeviceLike = None) -> Any:
    """The places of the flags that are not 0, as numpy.flatnonzero gives them."""
    call = Operands(device, flags=flags)
    places = _native.nonzero(call.queue, call.flat("flags")._native)
    return call.deliver(DeviceArray(call.device, places, Element(np.dtype(np.int64))))
