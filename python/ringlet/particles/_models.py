"""The models. Each starts from `input`, a file or a dict of arrays, or else from a scene.

What is None has a default that suits the particles; docs/particle-models.md lists them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Unpack

from numpy.typing import ArrayLike

from ringlet._values import instance
from ringlet.algo._types import padded
from ringlet.particles._arguments import Box
from ringlet.particles._simulation import Simulation
from ringlet.particles._start import FieldLike, Input, Setup, make


def custom(input: Input = None, **setup: Unpack[Setup]) -> Simulation:
    """A simulation that only runs what each_step() is given. `dt` is 1 by default."""
    return make("custom", input, setup)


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


def fountain(
    input: Input = None,
    *,
    emitters: Iterable[Emitter] | None = None,
    gravity: ArrayLike | None = None,
    lifetime: float | None = None,
    bounce: float | None = None,
    **setup: Unpack[Setup],
) -> Simulation:
    """Particles in free flight, which fade and are emitted again. Scenes: fountain, jets.

    `bounce` adds a floor at height 0, which returns this share of a fall.
    """
    rows = None if emitters is None else [x for each in emitters for x in numbers_of(each)]
    return make(
        "fountain", input, setup, emitters=rows, gravity=gravity, lifetime=lifetime, bounce=bounce
    )


def nbody(
    input: Input = None,
    *,
    G: float | None = None,
    softening: float | None = None,
    **setup: Unpack[Setup],
) -> Simulation:
    """Gravity between all pairs, by leapfrog steps. Scenes: plummer, figure-eight, collision."""
    return make("nbody", input, setup, G=G, softening=softening)


def sph(
    input: Input = None,
    *,
    spacing: float | None = None,
    smoothing: float | None = None,
    density: float | None = None,
    sound_speed: float | None = None,
    gravity: ArrayLike | None = None,
    viscosity: float | None = None,
    artificial_viscosity: float | None = None,
    slip: float | None = None,
    drag: float | None = None,
    density_diffusion: float | None = None,
    xsph: float | None = None,
    cfl: float | None = None,
    **setup: Unpack[Setup],
) -> Simulation:
    """A weakly compressible fluid in a box; by default water. Scenes: dam-break, pillar, column."""
    return make(
        "sph",
        input,
        setup,
        spacing=spacing,
        smoothing=smoothing,
        density=density,
        sound_speed=sound_speed,
        gravity=gravity,
        viscosity=viscosity,
        artificial_viscosity=artificial_viscosity,
        slip=slip,
        drag=drag,
        density_diffusion=density_diffusion,
        xsph=xsph,
        cfl=cfl,
    )


def tracers(
    input: Input = None,
    *,
    field: FieldLike | None = None,
    lifetime: float | None = None,
    source: Box | None = None,
    **setup: Unpack[Setup],
) -> Simulation:
    """Particles that a velocity field carries. Scenes: vortex, abc.

    `field` is a Field, or an array or .npy file of [x][y][z][component]; NaN marks a solid. A
    tracer that grows too old, leaves the box or meets a solid is seeded again in `source`.
    """
    return make("tracers", input, setup, {"field": field}, lifetime=lifetime, source=source)
