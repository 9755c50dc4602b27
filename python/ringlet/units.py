"""What a pattern's axis measures."""

import functools
import math
from typing import Any

from ringlet import _native
from ringlet._errors import ArgumentError

# The unit in which pyFAI keeps each quantity unscaled, and the factor from there.
_SCALES = {
    "2th_deg": ("2th_rad", 180 / math.pi),
    "chi_deg": ("chi_rad", 180 / math.pi),
    "q_A^-1": ("q_nm^-1", 0.1),
    "qip_A^-1": ("qip_nm^-1", 0.1),
    "qoop_A^-1": ("qoop_nm^-1", 0.1),
    "r_mm": ("r_m", 1e3),
    "d_nm": ("d_m", 1e9),
    "d_A": ("d_m", 1e10),
    "d*2_A^-2": ("d*2_nm^-2", 0.01),
}


class Unit(str):
    """A unit's name, such as "q_nm^-1", with what pyFAI's units know besides."""

    __slots__ = ()

    @property
    def name(self) -> str:
        """The plain string."""
        return str(self)

    @property
    def label(self) -> str:
        """For a plot's axis."""
        return _native.describe_unit(self)[1]

    @property
    def space(self) -> str:
        """The quantity, such as "q" or "2th"."""
        return self.rpartition("_")[0]

    @property
    def scale(self) -> float:
        """The factor from nm⁻¹, radians or metres."""
        return _SCALES.get(self, (self, 1.0))[1]


def to_unit(unit: Any) -> Unit:
    """The unit with that name, or that one of pyFAI's stands for."""
    angles = [getattr(unit, name, 0) for name in ("incident_angle", "tilt_angle")]
    if any(angles) or getattr(unit, "sample_orientation", 1) != 1:
        raise ArgumentError("give the angles and the orientation as keywords, not inside a unit")
    return _named(str(getattr(unit, "name", unit)))


def _unscaled(unit: Any) -> Unit:
    found = to_unit(unit)
    return to_unit(_SCALES[found][0]) if found in _SCALES else found


@functools.cache
def _named(name: str) -> Unit:
    return Unit(_native.describe_unit(name)[0])


Q = Q_NM = to_unit("q_nm^-1")
Q_A = to_unit("q_A^-1")
TTH = TTH_DEG = to_unit("2th_deg")
TTH_RAD = to_unit("2th_rad")
R = R_MM = to_unit("r_mm")
R_M = to_unit("r_m")
D_A = to_unit("d_A")
D_NM = to_unit("d_nm")
D_M = to_unit("d_m")
CHI_DEG = to_unit("chi_deg")
CHI_RAD = to_unit("chi_rad")
Q_IP = Q_IP_NM = to_unit("qip_nm^-1")
Q_OOP = Q_OOP_NM = to_unit("qoop_nm^-1")
Q_IP_A = to_unit("qip_A^-1")
Q_OOP_A = to_unit("qoop_A^-1")

hc = 12.398419843320026  # keV Å
