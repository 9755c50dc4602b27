"""What a viewer draws.

Positions are float32 or float64 with 2, 3 or 4 lanes, of which a fourth is ignored. One that is not
finite draws nothing. `count` takes the first elements only. `colour` is RGB or RGBA from 0 to 1, a
shared buffer of RGBA (float32 or uint8), or a ColourScale.
"""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TypeAlias

from ringlet._values import instance, number
from ringlet.algo._types import count_of, optional_count
from ringlet.view import _native
from ringlet.view._arguments import rgba
from ringlet.view._buffers import SharedBuffer

WHITE = (1.0, 1.0, 1.0)


def buffer_of(name: str, buffer: SharedBuffer) -> _native.Buffer:
    return instance(name, buffer, SharedBuffer)._native


@dataclass(slots=True)
class ColourScale:
    """Colours by one float32 for each element, and adds a legend. NaN is grey."""

    values: SharedBuffer
    low: float = 0.0
    high: float = 1.0
    label: str = ""
    _: KW_ONLY
    alpha: float = 1.0


Colouring: TypeAlias = Sequence[float] | SharedBuffer | ColourScale


def colouring_of(colour: Colouring) -> _native.Colouring:
    if isinstance(colour, SharedBuffer):
        return _native.Colouring.each(colour._native)
    if not isinstance(colour, ColourScale):
        return _native.Colouring.one(rgba("colour", colour))
    return _native.Colouring.scale(
        buffer_of("values", colour.values),
        number("low", colour.low),
        number("high", colour.high),
        instance("label", colour.label, str),
        number("alpha", colour.alpha),
    )


@dataclass(slots=True)
class Points:
    """Discs of `size` pixels. Additive ones add their light, and do not hide each other."""

    positions: SharedBuffer
    _: KW_ONLY
    count: int | None = None
    colour: Colouring = WHITE
    size: float = 3.0
    additive: bool = False


@dataclass(slots=True)
class Spheres:
    """Shaded spheres, with a radius in the data's units."""

    positions: SharedBuffer
    _: KW_ONLY
    count: int | None = None
    colour: Colouring = WHITE
    radius: float = 1.0


@dataclass(slots=True)
class LineStrip:
    """A line of `width` pixels through the positions in their order."""

    positions: SharedBuffer
    _: KW_ONLY
    count: int | None = None
    colour: Colouring = WHITE
    width: float = 2.0


class TrailHistory:
    """The positions of the last `length` pushes, in OpenGL's memory."""

    def __init__(self, length: int = 32) -> None:
        self._native = _native.History.make(count_of("length", length))

    def push(
        self, positions: SharedBuffer, *, count: int | None = None, ages: SharedBuffer | None = None
    ) -> None:
        """A trail is broken where its float32 in `ages` has fallen since the last push."""
        native_ages = None if ages is None else buffer_of("ages", ages)
        self._native.push(
            buffer_of("positions", positions), optional_count("count", count), native_ages
        )

    def clear(self) -> None:
        self._native.clear()


@dataclass(slots=True)
class Trails:
    """A line behind each element that fades with age. Steps beyond `max_jump` are left out."""

    history: TrailHistory
    _: KW_ONLY
    count: int | None = None
    colour: Colouring = WHITE
    width: float = 1.5
    max_jump: float = math.inf


Drawable: TypeAlias = Points | Spheres | LineStrip | Trails


def drawable_of(each: Drawable) -> _native.Drawable:
    if not isinstance(each, Drawable):
        raise TypeError(f"a viewer draws Points, Spheres, LineStrip and Trails, not {each!r:.80}")
    count, colour = optional_count("count", each.count), colouring_of(each.colour)
    if isinstance(each, Trails):
        history = instance("history", each.history, TrailHistory)._native
        width, jump = number("width", each.width), number("max_jump", each.max_jump)
        return _native.Drawable.trails(history, count, colour, width, jump)
    positions = buffer_of("positions", each.positions)
    if isinstance(each, Spheres):
        return _native.Drawable.spheres(positions, count, colour, number("radius", each.radius))
    if isinstance(each, LineStrip):
        return _native.Drawable.line_strip(positions, count, colour, number("width", each.width))
    size = number("size", each.size)
    return _native.Drawable.points(positions, count, colour, size, bool(each.additive))
