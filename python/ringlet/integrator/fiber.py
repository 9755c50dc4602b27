"""Maps and cuts of films at grazing incidence."""

import math
from typing import Any, Unpack

from numpy.typing import ArrayLike

from ringlet import units
from ringlet._errors import ArgumentError
from ringlet._request import Recipe, Rows
from ringlet._values import number, whole_number
from ringlet.containers import Integrate1dResult, Integrate2dResult
from ringlet.integrator._frames import Corrections, integrate
from ringlet.integrator.azimuthal import AzimuthalIntegrator


class FiberIntegrator(AzimuthalIntegrator):
    """Bins frames by q in the plane of a film and out of it.

    The angles and `sample_orientation`, from 1 to 8, are pyFAI's. Each call states its own.
    """

    def integrate2d_fiber(
        self,
        data: ArrayLike,
        npt_ip: int = 1000,
        unit_ip: Any = None,
        ip_range: ArrayLike | None = None,
        npt_oop: int = 1000,
        unit_oop: Any = None,
        oop_range: ArrayLike | None = None,
        sample_orientation: int | None = None,
        *,
        incident_angle: float = 0.0,
        tilt_angle: float = 0.0,
        angle_unit: str = "rad",
        method: Any = ("no", "histogram", "cython"),
        **corrections: Unpack[Corrections],
    ) -> Integrate2dResult:
        """A map of [out of plane, in plane]."""
        film = _film(incident_angle, tilt_angle, angle_unit, sample_orientation)
        rows = Rows(
            whole_number("npt_oop", npt_oop), units.to_unit(unit_oop or units.Q_OOP), oop_range
        )
        recipe = Recipe(rows, film)
        result: Integrate2dResult = integrate(
            self,
            data,
            npt_ip,
            recipe,
            method=method,
            unit=units.to_unit(unit_ip or units.Q_IP),
            radial_range=ip_range,
            **corrections,
        )
        return result

    def integrate_fiber(
        self,
        data: ArrayLike,
        npt_ip: int | None = None,
        unit_ip: Any = None,
        ip_range: ArrayLike | None = None,
        npt_oop: int | None = None,
        unit_oop: Any = None,
        oop_range: ArrayLike | None = None,
        vertical_integration: bool = True,
        sample_orientation: int | None = None,
        *,
        incident_angle: float = 0.0,
        tilt_angle: float = 0.0,
        angle_unit: str = "rad",
        method: Any = ("no", "histogram", "cython"),
        **corrections: Unpack[Corrections],
    ) -> Integrate1dResult:
        """A cut against q out of plane, or without `vertical_integration` against q in plane.

        It takes what lies within the other axis' range, whose number of points has no effect.
        """
        axes = [
            (npt_oop, units.to_unit(unit_oop or units.Q_OOP), oop_range),
            (npt_ip, units.to_unit(unit_ip or units.Q_IP), ip_range),
        ]
        (npt, unit, ends), (_, *across) = axes if vertical_integration else axes[::-1]
        film = _film(incident_angle, tilt_angle, angle_unit, sample_orientation)
        result: Integrate1dResult = integrate(
            self,
            data,
            500 if npt is None else npt,
            Recipe(Rows(0, *across), film),
            method=method,
            unit=unit,
            radial_range=ends,
            **corrections,
        )
        return result

    integrate2d_grazing_incidence = integrate2d_fiber
    integrate1d_grazing_incidence = integrate_grazing_incidence = integrate_fiber
    integrate1d_fiber = integrate_fiber


def _film(
    incidence: float, tilt: float, unit: str, orientation: int | None
) -> tuple[float, float, int]:
    if unit not in ("rad", "deg"):
        raise ArgumentError(f"angle_unit must be 'rad' or 'deg', not {unit!r:.80}")
    scale = math.pi / 180 if unit == "deg" else 1
    turned = 1 if orientation is None else min(whole_number("sample_orientation", orientation), 9)
    return scale * number("incident_angle", incidence), scale * number("tilt_angle", tilt), turned
