"""Reductions and histograms."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ringlet._errors import ArgumentError
from ringlet._values import pair
from ringlet.algo import _native
from ringlet.algo._arguments import Arguments
from ringlet.algo._array import DeviceArray, Values, allocate
from ringlet.algo._device import DeviceLike, chosen
from ringlet.algo._operands import Operands, refuse_device, resident
from ringlet.algo._operator import Neutral, code, common, operator_of
from ringlet.algo._types import (
    Element,
    HostArray,
    count_of,
    element_of,
    on_host,
    refuse_booleans,
    widened,
)

_Statistic = Callable[[_native.Queue, _native.Array, tuple[int, int]], bytes]


def _along(call: Operands, axis: int | None) -> DeviceArray:
    values = call.flat("values") if axis is None else call["values"]
    if axis not in (None, 0, -values.ndim):
        raise ArgumentError(f"axis must be None, or 0 for each lane by itself, not {axis!r}")
    return values


def _reduce(statistic: _Statistic, values: DeviceArray, dtype: DTypeLike) -> Any:
    element = element_of("dtype", dtype, values.shape[1:])
    return element.unpack(statistic(values.device._queue, values._native, element.code))


def sum(
    values: Values,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Any:
    """As in NumPy, integers are summed in 64 bits and floats in their own type, or in `dtype`."""
    refuse_booleans(dtype)
    call = Operands(device, values=values)
    source = _along(call, axis)
    if dtype is None:
        dtype = np.int64 if call.is_boolean("values") else widened(source.dtype)
    lanes = _reduce(_native.total, source, dtype)
    return lanes.sum(dtype=lanes.dtype) if axis is None else lanes


def min(values: Values, axis: int | None = None, *, device: DeviceLike = None) -> Any:
    """NaN if there is one. `axis=0` takes each lane of vectors by itself."""
    source = _along(Operands(device, values=values), axis)
    lanes = _reduce(_native.least, source, source.dtype)
    return lanes.min() if axis is None else lanes


def max(values: Values, axis: int | None = None, *, device: DeviceLike = None) -> Any:
    """NaN if there is one. `axis=0` takes each lane of vectors by itself."""
    source = _along(Operands(device, values=values), axis)
    lanes = _reduce(_native.greatest, source, source.dtype)
    return lanes.max() if axis is None else lanes


def argmin(values: Values, *, device: DeviceLike = None) -> int:
    """The first place of the least number, or of a NaN."""
    call = Operands(device, values=values)
    return _native.argmin(call.queue, call.flat("values")._native)


def argmax(values: Values, *, device: DeviceLike = None) -> int:
    """The first place of the greatest number, or of a NaN."""
    call = Operands(device, values=values)
    return _native.argmax(call.queue, call.flat("values")._native)


def dot(a: Values, b: Values, *, device: DeviceLike = None) -> Any:
    """The sum of a[i] * b[i] for two arrays of numbers. Integers are multiplied in 64 bits."""
    call = Operands(device, a=a, b=b)
    first, second = call["a"], call["b"]
    if first.ndim != 1 or second.ndim != 1:
        raise ArgumentError(f"dot takes arrays of one axis, not {first.shape} and {second.shape}")
    element = Element(widened(np.result_type(first.dtype, second.dtype)))
    return element.unpack(_native.dot(call.queue, first._native, second._native, element.code))


def histogram(
    values: Values,
    bins: int | ArrayLike = 10,
    range: tuple[float, float] | None = None,
    *,
    device: DeviceLike = None,
) -> tuple[Any, HostArray]:
    """The counts and edges of numpy.histogram. The edges are a NumPy array.

    `bins` is a number of equal bins in `range`, by default from the least value to the greatest, or
    else it is their edges. The last bin holds its upper edge too.
    """
    call = Operands(device, values=values)
    source = call.flat("values")
    edges = on_host("bins", bins)
    if edges.ndim == 0:
        edges = _equal_edges(source, count_of("bins", bins), range)
    elif edges.ndim > 1 or edges.size < 2 or range is not None:
        raise ArgumentError("bins must be a number, or else two or more edges and no range")
    doubles = edges.astype(np.float64).tolist()
    if doubles != edges.tolist() and edges.dtype.kind != "f":
        raise ArgumentError("the edges must be numbers that float64 holds exactly")
    counts = allocate(call.device, len(edges) - 1, Element(np.dtype(np.int64)))
    _native.histogram(call.queue, source._native, doubles, counts._native)
    return call.deliver(counts), edges


def _equal_edges(values: DeviceArray, bins: int, ends: tuple[float, float] | None) -> HostArray:
    if ends is not None:
        pair("range", ends)
    extremes = [min(values), max(values)] if ends is None and len(values) > 0 else []
    try:
        return np.histogram_bin_edges(np.array(extremes, values.dtype), bins, ends)
    except ValueError as error:
        raise ArgumentError(f"histogram: {error}") from None


class Reducer:
    """A compiled reduction with a map fused in. A call allocates nothing on the device.

        norm = Reducer(np.float32, arguments="const float* x", input="x[i] * x[i]")

    `input` is an OpenCL C expression of the `arguments`, `i` and `n`, in which `Sum` is `dtype`.
    An `op` that is `commutative` may be applied in a faster order. The other keywords are those of
    inclusive_scan and Elementwise.
    """

    __module__ = "ringlet.algo"

    def __init__(
        self,
        dtype: DTypeLike,
        *,
        arguments: str = "const Sum* values",
        input: str = "values[i]",
        op: str = "sum",
        neutral: Neutral = None,
        commutative: bool = False,
        preamble: str = "",
        name: str = "reduce",
        flags: str = "",
        device: DeviceLike = None,
    ) -> None:
        self._device = chosen(device)
        self._element = element_of("dtype", dtype)
        self._native = _native.Reducer.make(
            self._device._queue,
            common(arguments, preamble, name, flags),
            self._element.code,
            operator_of(op, neutral, commutative, self._element),
            code("input", input),
        )
        self._convert = Arguments(name, self._native, self._device)

    def __call__(
        self, *arguments: Any, count: int | None = None, out: DeviceArray | None = None
    ) -> Any:
        """Waits for the result; or leaves it in `out`, a device array of one element."""
        size = None if count is None else count_of("count", count)
        if out is None:
            return self._element.unpack(self._native.evaluate(size, self._convert(arguments)))
        result = resident("out", out)
        if result.device is not self._device:
            raise refuse_device("out", result, self._device)
        self._native.into(result._native, size, self._convert(arguments))
        return out

    @property
    def source(self) -> str:
        """All the OpenCL C that the compiler saw."""
        return self._native.source

    def __repr__(self) -> str:
        return f"<ringlet.algo.Reducer of {self._element.dtype} on {self._device.id}>"
