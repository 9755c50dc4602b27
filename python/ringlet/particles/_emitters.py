"""Where particles come from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ringlet._values import instance
from ringlet.algo._types import padded


@dataclass(frozen=True)
class Emitter:
    """Directions fill a cone of the half-angle `spread`, in degrees. `colour` is from 0 to 1."""

    __module__ = "ringlet.particles"
    position: Sequence[float]
    velocity: Sequence[float]
    spread: float = 0.0
    colour: Sequence[float] = (1.0, 1.0, 1.0)


def numbers_of(emitter: Emitter) -> list[float]:
    instance("each of emitters", emitter, Emitter)
    position = padded("position", emitter.position, 3, 0.0)
    return [
        *position,
        *padded("velocity", emitter.velocity, 3, 0.0),
        emitter.spread,
        *emitter.colour,
    ]


def rows_of(emitters: Iterable[Emitter] | None) -> list[list[float]] | None:
    return None if emitters is None else [numbers_of(each) for each in emitters]
