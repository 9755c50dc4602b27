"""Prefix sums."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ringlet.algo import _native
from ringlet.algo._arguments import Arguments
from ringlet.algo._array import DeviceArray, Values
from ringlet.algo._device import DeviceLike, chosen
from ringlet.algo._operands import Operands, Output, resident
from ringlet.algo._operator import Neutral, code, common, operator_of
from ringlet.algo._types import count_of, element_of, refuse_booleans, widened


def _scan(
    inclusive: bool,
    values: Values,
    op: str,
    neutral: Neutral,
    preamble: str,
    starts: "Values | None",
    dtype: DTypeLike | None,
    out: Output | None,
    total: DeviceArray | None,
    device: DeviceLike,
) -> Any:
    total = None if total is None else resident("total", total)
    call = Operands(device, values=values, starts=starts, out=out, total=total)
    source = call["values"]
    if dtype is None:
        dtype = call.out_type()
    if dtype is None and op == "sum" and source.dtype.itemsize < 4:
        dtype = np.int64 if call.is_boolean("values") else widened(source.dtype)
    refuse_booleans(dtype)
    element = element_of("dtype", source.dtype if dtype is None else dtype, source.shape[1:])
    operator = operator_of(op, neutral, False, element)
    sums = call.room(len(source), element)
    _native.scan(
        call.queue,
        inclusive,
        source._native,
        sums._native,
        operator,
        call.optional("starts"),
        call.optional("total"),
        code("preamble", preamble),
    )
    return call.deliver(sums)


def inclusive_scan(
    values: Values,
    *,
    op: str = "sum",
    neutral: Neutral = None,
    preamble: str = "",
    starts: "Values | None" = None,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
    total: DeviceArray | None = None,
    device: DeviceLike = None,
) -> Any:
    """sums[i] = values[0] + ... + values[i], along the first axis.

    op: "sum", "min", "max", or an associative OpenCL C expression of `a`, the earlier part, and
        `b`. An expression needs its `neutral` value, and may use functions from `preamble`.
    starts: one flag for each element. Where it is not 0, the sum restarts.
    dtype: of the sums, in which integers wrap around. By default it is that of `out` or `values`,
        but a "sum" of booleans or of integers under 32 bits has 64.
    out: for the result. It may be `values`.
    total: a device array of one element, which gets the last inclusive sum.
    """
    return _scan(True, values, op, neutral, preamble, starts, dtype, out, total, device)


def exclusive_scan(
    values: Values,
    *,
    op: str = "sum",
    neutral: Neutral = None,
    preamble: str = "",
    starts: "Values | None" = None,
    dtype: DTypeLike | None = None,
    out: Output | None = None,
    total: DeviceArray | None = None,
    device: DeviceLike = None,
) -> Any:
    """sums[i] = values[0] + ... + values[i - 1]. The keywords are those of inclusive_scan."""
    return _scan(False, values, op, neutral, preamble, starts, dtype, out, total, device)


class Scanner:
    """A compiled scan with its input and output fused in, for up to `capacity` elements.

    A call allocates nothing on the device. By default it is `scanner(values, sums)`, an exclusive
    sum. In the OpenCL C, `Sum` is `dtype`, and each part sees the `arguments`, `i` and `n`:

    input: an expression for element `i`.
    output: statements that also see its `value`, its `exclusive` and `inclusive` sums, and `total`.
    starts: a condition for the sum to restart at an `i` above 0.

    `input` and `starts` may be evaluated more than once, and must not read what `output` writes for
    another `i`. The other keywords are those of inclusive_scan and Elementwise.
    """

    __module__ = "ringlet.algo"

    def __init__(
        self,
        dtype: DTypeLike,
        capacity: int,
        *,
        arguments: str = "const Sum* values, Sum* sums",
        input: str = "values[i]",
        output: str = "sums[i] = exclusive;",
        starts: str = "",
        op: str = "sum",
        neutral: Neutral = None,
        preamble: str = "",
        name: str = "scan",
        flags: str = "",
        device: DeviceLike = None,
    ) -> None:
        on = chosen(device)
        element = element_of("dtype", dtype)
        self._capacity = count_of("capacity", capacity)
        self._native = _native.Scanner.make(
            on._queue,
            common(arguments, preamble, name, flags),
            element.code,
            self._capacity,
            operator_of(op, neutral, False, element),
            code("input", input),
            code("output", output),
            code("starts", starts),
        )
        self._convert = Arguments(name, self._native, on)
        self._total = DeviceArray(on, self._native.total(), element)

    def __call__(self, *arguments: Any, count: int | None = None) -> None:
        """Enqueues the scan. `count` is by default the length of the arrays used as `name[i]`."""
        size = None if count is None else count_of("count", count)
        self._native.run(size, self._convert(arguments))

    @property
    def total(self) -> DeviceArray:
        """One element on the device, where each call leaves its last inclusive sum."""
        return self._total._part(0)

    @property
    def capacity(self) -> int:
        return self._capacity

    @property
    def source(self) -> str:
        """All the OpenCL C that the compiler saw."""
        return self._native.source

    def __repr__(self) -> str:
        return f"<ringlet.algo.Scanner for {self._capacity} sums of {self._total.dtype}>"
