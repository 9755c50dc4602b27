"""The layer of a detector that stops the photons."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from ringlet._errors import UnsupportedError


@dataclasses.dataclass(frozen=True)
class SensorConfig:
    """What parallax and the sensor's efficiency depend on.

    Attributes:
        material: "Si", "Ge", "GaAs", "CdTe", "Se" or "Gd2O2S"; with `mu`, any or none.
        thickness: In metres; None for a sensor that stops every photon.
        mu: The attenuation per metre, in place of the material's at the wavelength.
    """

    __module__ = "ringlet.detectors"

    material: str | None = None
    thickness: float | None = None
    mu: float | None = None

    def as_dict(self) -> dict[str, Any]:
        """What is stated, as a PONI file holds it."""
        return {key: value for key, value in vars(self).items() if value is not None}


def settings_of(sensor: Any) -> dict[str, Any] | None:
    """Those of a dictionary, or of Ringlet's or pyFAI's SensorConfig."""
    if sensor is None:
        return None
    if isinstance(sensor, Mapping):
        return dict(sensor)
    if not hasattr(sensor, "as_dict"):
        raise TypeError(f"a sensor must be a SensorConfig or a dictionary, not {sensor!r:.80}")
    return dict(sensor.as_dict())


def of_parallax(parallax: Any) -> SensorConfig:
    """The sensor of pyFAI's Parallax, with the attenuation that it was calibrated with."""
    if not hasattr(getattr(parallax, "sensor", None), "mu"):
        raise TypeError(f"parallax must be True, False or pyFAI's Parallax, not {parallax!r:.80}")
    if parallax.beam is not None:
        raise UnsupportedError("parallax with a beam profile is not supported")
    return SensorConfig(None, getattr(parallax.sensor, "thickness", None), parallax.sensor.mu)
