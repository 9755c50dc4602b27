"""Checks of what callers pass, in the forms that the extension takes."""

import numbers
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypeVar, get_args

from numpy.typing import ArrayLike

from ringlet._errors import ArgumentError
from ringlet.algo._types import count_of, on_host

# In the order of the library's Sharing.
Sharing: TypeAlias = Literal["automatic", "required", "off"]
Box: TypeAlias = tuple[ArrayLike, ArrayLike]
T = TypeVar("T")


def instance(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {value!r:.80}")
    return value


def number(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r:.80}")
    return float(value)


def optional_count(count: int | None) -> int | None:
    return None if count is None else count_of("count", count)


def sharing_code(sharing: Sharing) -> int:
    words = get_args(Sharing)
    if sharing not in words:
        raise ArgumentError(f"sharing must be one of {words}, not {sharing!r:.80}")
    return words.index(sharing)


def padded(name: str, values: ArrayLike, size: int, last: float) -> Sequence[float]:
    """`size` numbers, of which the last may be left out."""
    given = on_host(name, values)
    if given.shape not in ((size - 1,), (size,)):
        raise ArgumentError(f"{name} must be {size - 1} or {size} numbers, not {values!r:.80}")
    return [*map(float, given), last][:size]


def rgba(name: str, colour: ArrayLike) -> Sequence[float]:
    return padded(name, colour, 4, 1.0)


def point(name: str, coordinates: ArrayLike) -> Sequence[float]:
    return padded(name, coordinates, 3, 0.0)


def corners(box: Box) -> tuple[Sequence[float], Sequence[float]]:
    try:
        low, high = box
    except (TypeError, ValueError):
        raise TypeError(f"a box is its lowest and its highest corner, not {box!r:.80}") from None
    return point("a corner", low), point("a corner", high)
