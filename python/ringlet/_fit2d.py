"""A geometry in Fit2D's terms."""

from typing import Any


class Fit2dGeometry(dict[str, Any]):
    """What `getFit2D` returns and `setFit2D(**...)` takes. Its keys are attributes too.

    directDist (mm), centerX and centerY (pixels), tilt and tiltPlanRotation (degrees), pixelX and
    pixelY (µm), splinefile, detector and wavelength (Å).
    """

    __module__ = "ringlet.geometry"  # where pickles look for it

    def __missing__(self, key: str) -> Any:
        for known in self:
            if known.lower() == str(key).lower():
                return self[known]
        raise KeyError(key)

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(key) from None

    def __setattr__(self, key: str, value: Any) -> None:
        self[key] = value
