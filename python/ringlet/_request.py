"""pyFAI's arguments as the library's settings, and the library's patterns as pyFAI's result."""

import dataclasses
import json
import math
from collections.abc import Container
from typing import Any

import numpy as np

from ringlet import _native, units
from ringlet._arrays import as_image
from ringlet._errors import ArgumentError, UnsupportedError
from ringlet._method import Method
from ringlet._values import Shape, number, pair, switch, whole_number
from ringlet.containers import ErrorModel, Integrate1dResult
from ringlet.detectors import Detector
from ringlet.geometry import _POSE, Geometry

_ERROR_MODELS = {ErrorModel.NO: "none", ErrorModel.HYBRID: "poisson"}


@dataclasses.dataclass(kw_only=True)
class Request:
    """The arguments that `integrate1d` and `integrate_files` share."""

    geometry: Geometry | None
    npt: Any
    unit: Any
    method: Method
    radial_range: Any
    azimuth_range: Any
    masks: list[Any]
    dark: Any
    flat: Any
    absorption: Any
    dummy: Any
    delta_dummy: Any
    polarization_factor: Any
    correctSolidAngle: Any
    error_model: ErrorModel
    precision: str
    empty: float
    from_files: Container[str] = ()  # the images that a scan reads for itself

    def __post_init__(self) -> None:
        self.unit = units.to_unit(self.unit)
        self._sources: dict[str, str] = {}  # where each image came from

    def settings(self, made: _native.Geometry | None, shape: Shape | None) -> _native.Settings:
        """`made` is the library's form of the geometry, and `shape` the frames', where known."""
        detector = Detector() if self.geometry is None else self.geometry.detector
        own_mask = detector._own_mask(shape)
        masks = [mask for mask in self.masks if mask is not None]
        has_gaps = made is not None and made.detector.name != "Detector"
        if masks or "mask" in self.from_files:
            self._sources["mask"] = "user provided"
        elif has_gaps or own_mask is not None:
            self._sources["mask"] = "from detector"
        if own_mask is not None:
            masks.append(own_mask)
        bins, edges = self._bins()
        return _native.make_settings(
            geometry=made,
            bins=bins,
            edges=edges,
            unit=self.unit,
            split="none" if self.method.split == "no" else self.method.split,
            range=self._radial_range(bool(edges)),
            sector=_interval("azimuth_range", self.azimuth_range),
            masks=[as_image("mask", mask, shape) for mask in masks],
            dark=self._correction("dark", self.dark, detector.darkcurrent, shape),
            flat=self._correction("flat", self.flat, detector.flatfield, shape),
            absorption=self._correction("absorption", self.absorption, None, shape),
            solid_angle=switch("correctSolidAngle", self.correctSolidAngle),
            polarization=self._polarization(),
            dummy=self._dummy(detector),
            errors=_ERROR_MODELS.get(self.error_model, self.error_model.as_str()),
            precision=str(self.precision),
        )

    def result(
        self, patterns: _native.Patterns, made: _native.Geometry, device: str, single: bool
    ) -> Integrate1dResult:
        frames = 0 if single else slice(None)
        intensity, *errors = patterns.quotients(self.empty)[:, frames]
        result = Integrate1dResult(patterns.centres()[0], intensity, *errors[:1])
        sums = np.moveaxis(patterns.sums(), 1, 0)[:, frames]
        result.sum_signal, variance = sums[:2]
        result.sum_normalization, result.sum_normalization2, result.count = sums[2:]
        result.sum_variance, result.std = (variance, errors[1]) if errors else (None, None)
        overloads = patterns.overloads()
        result.overloads = overloads[0] if single else np.array(overloads, np.int64)
        result.dummy = self.empty
        result.unit = self.unit
        result.method = self.method
        result.error_model = self.error_model
        result.compute_engine = device
        result.has_mask_applied = self._sources.get("mask", False)
        result.has_dark_correction = self._sources.get("dark", False)
        result.has_flat_correction = self._sources.get("flat", False)
        result.has_solidangle_correction = bool(self.correctSolidAngle)
        result.polarization_factor = self.polarization_factor
        result._poni = dict(zip(_POSE, made.pose, strict=True)) | {
            "wavelength": made.wavelength,
            "detector": made.detector.name,
            "detector_config": json.loads(made.detector.config),
        }
        return result

    def _correction(self, name: str, given: Any, held: Any, shape: Shape | None) -> Any:
        image = given
        if given is not None or name in self.from_files:
            self._sources[name] = "provided"
        elif held is not None:
            self._sources[name], image = "from detector", held
        return None if image is None else as_image(name, image, shape)

    def _bins(self) -> tuple[int, list[float]]:
        if np.ndim(self.npt) == 0:
            return whole_number("npt", self.npt), []
        edges = np.asarray(self.npt, float)
        if edges.ndim != 1 or edges.size < 3:
            raise ArgumentError(f"npt must be a number or 3 or more edges, not {self.npt!r:.80}")
        return edges.size - 1, edges.tolist()

    def _radial_range(self, has_edges: bool) -> tuple[float, float] | None:
        ends = _interval("radial_range", self.radial_range)
        if ends and has_edges:
            raise ArgumentError("bin edges already fix the range; leave out radial_range")
        cut_at_zero = self.geometry is not None and not self.geometry.chiDiscAtPi
        if cut_at_zero and self.unit.space == "chi" and not (ends or has_edges):
            raise UnsupportedError(f"after setChiDiscAtZero, {self.unit} needs a radial_range")
        return ends and (min(ends), max(ends))

    def _polarization(self) -> tuple[float, float] | None:
        factor = self.polarization_factor
        if factor is None:
            return None
        if isinstance(factor, bool | np.bool_):
            raise UnsupportedError(
                f"polarization_factor={factor} is not supported; give a number, or None for none"
            )
        if np.ndim(factor) == 0:
            return number("polarization_factor", factor), 0.0
        return pair("polarization_factor", factor)

    def _dummy(self, detector: Detector) -> tuple[float, float] | None:
        tolerance = 0.0 if self.delta_dummy is None else number("delta_dummy", self.delta_dummy)
        if self.dummy is None:
            if tolerance != 0:
                raise ArgumentError("delta_dummy needs a dummy")
            return detector._dummy
        dummy = number("dummy", self.dummy)
        return (dummy, tolerance) if math.isfinite(dummy) else detector._dummy


def _interval(name: str, ends: Any) -> tuple[float, float] | None:
    if ends is None or (isinstance(ends, tuple | list) and not ends):
        return None
    low, high = pair(name, ends)
    if not (math.isfinite(low) and math.isfinite(high)):
        raise ArgumentError(f"both ends of {name} must be finite, not ({low}, {high})")
    return low, high
