"""Checks of what callers pass, in the forms that the extension takes."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

from numpy.typing import ArrayLike

from ringlet._errors import ArgumentError
from ringlet.algo._types import padded

# In the order of the library's Sharing.
Sharing: TypeAlias = Literal["auto", "required", "off"]
Box: TypeAlias = tuple[ArrayLike, ArrayLike]


def sharing_code(sharing: Sharing) -> int:
    words = get_args(Sharing)
    if sharing not in words:
        raise ArgumentError(f"sharing must be one of {words}, not {sharing!r:.80}")
    return words.index(sharing)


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
