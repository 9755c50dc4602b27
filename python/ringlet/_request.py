"""pyFAI's arguments as the library's settings, and the library's patterns as pyFAI's result."""

import dataclasses
import math
from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np

from ringlet import _native, units
from ringlet._arrays import as_image
from ringlet._errors import ArgumentError, UnsupportedError
from ringlet._frame_array import unmeasured_as_nan
from ringlet._frame_file import FrameFile
from ringlet._method import Method
from ringlet._pixel_info import PLAIN, PixelInfo
from ringlet._values import Shape, number, pair, switch, whole_number
from ringlet.containers import ErrorModel, Integrate1dResult, Integrate2dResult, IntegrateResult
from ringlet.detectors import Detector
from ringlet.geometry import Geometry, _config_of


class Rows(NamedTuple):
    """A second axis. With 0 bins it only limits what a pattern takes."""

    bins: Any
    unit: Any = units.CHI_DEG
    ends: Any = None


@dataclasses.dataclass(frozen=True)
class Recipe:
    """What sets a cake, a cut or a robust average apart from a plain pattern."""

    rows: Rows | None = None
    grazing: tuple[Any, Any, Any] = (None, None, None)  # None takes the integrator's
    covariance: bool = False
    clipping: tuple[float, int] | None = None
    quantiles: tuple[float, float] | None = None


@dataclasses.dataclass(kw_only=True)
class Request:
    """The arguments that `integrate1d` and `integrate_files` share."""

    geometry: Geometry | None
    npt: Any
    unit: Any
    method: Method
    radial_range: Any
    azimuth_range: Any
    masks: list[Any]  # the caller's own comes first
    flip_mask: Any
    invert_mask: Any
    force_mask: Any
    dark: Any
    flat: Any
    absorption: Any
    dummy: Any
    delta_dummy: Any
    keep_markers: Any
    polarization_factor: Any
    correctSolidAngle: Any
    error_model: ErrorModel
    precision: str
    sensor_efficiency: Any
    empty: float
    planning: str
    from_files: Container[str] = ()  # the images that a scan reads for itself
    of_file: PixelInfo = PLAIN  # for frames in memory
    recipe: Recipe = dataclasses.field(default_factory=Recipe)

    def __post_init__(self) -> None:
        self.unit = units.to_unit(self.unit)
        self._sources: dict[str, str] = {}  # where each image came from

    def settings(self, made: _native.Geometry | None, shape: Shape | None) -> _native.Settings:
        """`made` is the library's form of the geometry, and `shape` the frames', where known."""
        detector = Detector() if self.geometry is None else self.geometry.detector
        own_mask = detector._own_mask(shape)
        masks = [mask for mask in (self._turned(shape), *self.masks[1:]) if mask is not None]
        has_gaps = made is not None and made.detector.name != "Detector"
        if masks or "mask" in self.from_files or self.of_file.mask is not None:
            self._sources["mask"] = "user provided"
        elif has_gaps or own_mask is not None:
            self._sources["mask"] = "from detector"
        if own_mask is not None:
            masks.append(own_mask)
        held_flat = self.of_file.flat if detector.flatfield is None else detector.flatfield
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
            force_masks=switch("force_mask", self.force_mask),
            file_mask=None if self.of_file.mask is None else as_image("mask", self.of_file.mask),
            dark=self._correction("dark", self.dark, detector.darkcurrent, shape),
            flat=self._correction("flat", self.flat, held_flat, shape),
            absorption=self._correction("absorption", self.absorption, None, shape),
            solid_angle=switch("correctSolidAngle", self.correctSolidAngle),
            sensor_efficiency=switch("sensor_efficiency", self.sensor_efficiency),
            polarization=self._polarization(),
            dummy=self._dummy(detector),
            keep_markers=switch("keep_markers", self.keep_markers),
            errors="none" if self.error_model is ErrorModel.NO else self.error_model.as_str(),
            precision=str(self.precision),
            rows=self._rows(),
            cut_at_zero=self.geometry is not None and not self.geometry.chiDiscAtPi,
            grazing=self._grazing(),
            covariance=switch("covariance", self.recipe.covariance),
            clipping=self.recipe.clipping,
            quantiles=self.recipe.quantiles,
            planning=str(self.planning),
        )

    def result(
        self, patterns: _native.Patterns, made: _native.Geometry, device: str, single: bool
    ) -> Any:
        """An Integrate2dResult if there are rows, and else an Integrate1dResult."""
        result: IntegrateResult
        if (rows := self.recipe.rows) and rows.bins:
            result = Integrate2dResult._of(patterns, self.empty, single)
            result.azimuthal_unit, result.npt_azim = units.to_unit(rows.unit), rows.bins
            result.radial_unit = self.unit
        else:
            result = Integrate1dResult._of(patterns, self.empty, single)
            result.unit = self.unit
        if self.recipe.clipping or self.recipe.quantiles:
            result.method_called = "sigma_clip" if self.recipe.clipping else "medfilt1d_ng"
        result.method = self.method
        result.error_model = self.error_model
        result.compute_engine = device
        result.has_mask_applied = self._sources.get("mask", False)
        result.has_dark_correction = self._sources.get("dark", False)
        result.has_flat_correction = self._sources.get("flat", False)
        result.has_solidangle_correction = bool(self.correctSolidAngle)
        result.polarization_factor = self.polarization_factor
        result._poni = _config_of(made)
        return result

    def _turned(self, shape: Shape | None) -> Any:
        mask = self.masks[0]
        flip, invert = switch("flip_mask", self.flip_mask), switch("invert_mask", self.invert_mask)
        if not (flip or invert) or "mask" in self.from_files:
            return mask
        if mask is None:
            raise ArgumentError("flip_mask and invert_mask have no effect without mask=")
        image = as_image("mask", mask, shape)[:: -1 if flip else 1]
        return image == 0 if invert else image

    def _correction(self, name: str, given: Any, held: Any, shape: Shape | None) -> Any:
        image = given
        if given is not None or name in self.from_files:
            self._sources[name] = "provided"
        elif held is not None:
            self._sources[name], image = "from detector", held
        if isinstance(image, FrameFile) and len(image) == 1:
            image = image[0]
        return None if image is None else as_image(name, unmeasured_as_nan(image), shape)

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
        return ends and (min(ends), max(ends))

    def _rows(self) -> tuple[int, str, tuple[float, float] | None] | None:
        if (rows := self.recipe.rows) is None:
            return None
        ends = _interval(f"the range in {rows.unit}", rows.ends)
        count = whole_number("the number of rows", rows.bins, 0)
        return count, units.to_unit(rows.unit), ends and (min(ends), max(ends))

    def _grazing(self) -> tuple[float, float, int]:
        level = 0.0, 0.0, 1
        axes = [self.unit, *([self.recipe.rows.unit] if self.recipe.rows else [])]
        is_of_film = any(units.to_unit(unit).space in ("qip", "qoop") for unit in axes)
        held = getattr(self.geometry, "_film", level) if is_of_film else level
        incidence, tilt, orientation = (
            own if given is None else given
            for given, own in zip(self.recipe.grazing, held, strict=True)
        )
        return (
            number("incident_angle", incidence),
            number("tilt_angle", tilt),
            min(whole_number("sample_orientation", orientation), 9),
        )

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
