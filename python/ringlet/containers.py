"""Results, and the small types that describe them."""

import dataclasses
import enum
from typing import Any, NamedTuple, Self

import numpy as np

from ringlet import _pickles
from ringlet._arrays import Array, Doubles
from ringlet._errors import ArgumentError
from ringlet._method import Method
from ringlet.geometry import Geometry
from ringlet.units import Unit


class ErrorModel(enum.IntEnum):
    """Where a pixel's variance comes from. The numbers are pyFAI's."""

    NO = 0
    VARIANCE = 1
    POISSON = 2
    AZIMUTHAL = 3
    HYBRID = 4  # the same as POISSON in a plain average
    COUNTS = 100  # Poisson without pyFAI's floor of 1; unbiased at low counts

    @classmethod
    def parse(cls, value: Any) -> "ErrorModel":
        """The model with that number, name or start of a name; None and "none" mean NO."""
        is_number = isinstance(value, int | np.integer) and not isinstance(value, bool)
        name = str(value).upper()
        for model in cls:
            if (model == value) if is_number else model.name.startswith(name):
                return model
        if name == "NONE":
            return cls.NO
        known = ", ".join(model.as_str() for model in cls)
        raise ArgumentError(f"unknown error model {value!r:.80}; choose from {known}")

    def as_str(self) -> str:
        """The name in lower case."""
        return self.name.lower()


class PolarizationDescription(NamedTuple):
    """A polarization factor, and the turn of its plane in radians."""

    polarization_factor: float
    axis_offset: float = 0.0


@dataclasses.dataclass(frozen=True)
class ScanReport:
    """What `integrate_files` did.

    Attributes:
        frames: Those of this run, missing ones included.
        earlier_frames: Those stored by the run that this one resumed.
        overloads: Pixels at or past saturation, over all frames.
        startup_seconds: Up to the first pattern.
        limited_by: The busiest stage of the pipeline.
        notes: Decisions taken on the caller's behalf.
    """

    frames: int
    earlier_frames: int
    missing_frames: int
    overloads: int
    seconds: float
    startup_seconds: float
    device: str
    limited_by: str
    notes: tuple[str, ...]

    def __str__(self) -> str:
        rate = self.frames / self.seconds
        return f"{self.frames} frames in {self.seconds:.2f} s, {rate:.0f} frames/s on {self.device}"

    def __getstate__(self) -> dict[str, Any]:
        return {"version": _pickles.VERSION, "attributes": vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickles.require_known_version("report", state)
        vars(self).update(state["attributes"])


class Integrate1dResult(tuple[Doubles, ...]):
    """Unpacks as (radial, intensity) or, with errors, as (radial, intensity, sigma).

    All arrays are float64. For a stack, all but `radial` are [frame, bin]. With c a pixel's weight
    in a bin, s its value less the dark and n the product of its corrections:

    Attributes:
        sum_signal: Σ c·s, also called `sum`.
        sum_normalization, sum_normalization2: Σ c·n and Σ (c·n)².
        sum_variance: Σ c²·var, or None without errors.
        count: Σ c.
        std: The spread of single pixels, or None without errors.
        dummy: The value of empty bins.
        overloads: How many pixels were left out as saturated; one number for each frame.
        poni: The geometry that was used.
        compute_engine: The device that did the work.
        missing: Of a scan, how many frames each pattern lacks.
        report: Of a scan, what was done.
    """

    sum_signal: Doubles
    sum_normalization: Doubles
    sum_normalization2: Doubles
    sum_variance: Doubles | None
    count: Doubles  # type: ignore[assignment]
    std: Doubles | None
    dummy: float
    overloads: Any
    unit: Unit
    method: Method
    error_model: ErrorModel
    compute_engine: str
    has_mask_applied: str | bool
    has_dark_correction: str | bool
    has_flat_correction: str | bool
    has_solidangle_correction: bool
    polarization_factor: Any
    normalization_factor: Any
    metadata: Any = None
    missing: Array | None = None
    report: ScanReport | None = None
    method_called = "integrate1d_ng"
    weighted_average = True
    npt_azim = None
    percentile = None
    _poni: dict[str, Any]

    def __new__(cls, radial: Doubles, intensity: Doubles, sigma: Doubles | None = None) -> Self:
        arrays = (radial, intensity) if sigma is None else (radial, intensity, sigma)
        return super().__new__(cls, arrays)

    @property
    def radial(self) -> Doubles:
        """The centres of the bins, in `unit`."""
        return self[0]

    @property
    def intensity(self) -> Doubles:
        """sum_signal / sum_normalization."""
        return self[1]

    @property
    def sigma(self) -> Doubles | None:
        """The uncertainty of the intensity, or None without errors."""
        return self[2] if len(self) > 2 else None

    @property
    def sem(self) -> Doubles | None:
        """The same as `sigma`."""
        return self.sigma

    @property
    def sum(self) -> Doubles:
        """The same as `sum_signal`."""
        return self.sum_signal

    @property
    def poni(self) -> Geometry:
        """A copy of the geometry as it was at the call, without masks or corrections."""
        return Geometry.sload(self._poni)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self), {"version": _pickles.VERSION, "attributes": vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickles.require_known_version("result", state)
        vars(self).update(state["attributes"])

    def __repr__(self) -> str:
        radial = np.asarray(self.radial)
        span = f" from {radial[0]:.6g} to {radial[-1]:.6g}" if radial.size else ""
        frames = f"{len(self.intensity)} patterns of " * (np.ndim(self.intensity) == 2)
        unit = f" {self.unit}" if hasattr(self, "unit") else ""
        fields = ", ".join(("radial", "intensity", "sigma")[: len(self)])
        return f"<Integrate1dResult ({fields}): {frames}{radial.size} bins{span}{unit}>"
