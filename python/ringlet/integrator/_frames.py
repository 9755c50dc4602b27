"""Integrating frames in memory, whatever the method is called."""

import os
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from ringlet import _native, units
from ringlet._arrays import Stack, masked_as_nan, pieces
from ringlet._errors import ArgumentError, UnsupportedError, say
from ringlet._method import choose_device, parse_method
from ringlet._poses import Poses, pose_table
from ringlet._request import Recipe, Request
from ringlet._values import PathName, encode_path, number, to_json
from ringlet.containers import ErrorModel

if TYPE_CHECKING:
    from ringlet.integrator.azimuthal import AzimuthalIntegrator


class Corrections(TypedDict, total=False):
    """Keywords that mean what they do in `integrate1d`."""

    filename: PathName | None
    correctSolidAngle: bool
    variance: ArrayLike | None
    error_model: str | ErrorModel | None
    mask: ArrayLike | None
    dummy: float | None
    delta_dummy: float | None
    polarization_factor: float | tuple[float, float] | None
    dark: ArrayLike | None
    flat: ArrayLike | None
    absorption: ArrayLike | None
    safe: bool
    normalization_factor: ArrayLike
    metadata: Any
    device: str | None
    precision: str
    sensor_efficiency: bool
    keep_markers: bool
    flip_mask: bool
    invert_mask: bool
    force_mask: bool
    poses: Poses | None
    planning: str


def integrate(
    integrator: "AzimuthalIntegrator",
    data: ArrayLike,
    npt: ArrayLike,
    recipe: Recipe,
    *,
    method: Any,
    unit: Any = units.Q_NM,
    radial_range: ArrayLike | None = None,
    azimuth_range: ArrayLike | None = None,
    filename: PathName | None = None,
    correctSolidAngle: bool = True,
    variance: ArrayLike | None = None,
    error_model: str | ErrorModel | None = None,
    mask: ArrayLike | None = None,
    dummy: float | None = None,
    delta_dummy: float | None = None,
    polarization_factor: float | tuple[float, float] | None = None,
    dark: ArrayLike | None = None,
    flat: ArrayLike | None = None,
    absorption: ArrayLike | None = None,
    safe: bool = True,
    normalization_factor: ArrayLike = 1.0,
    metadata: Any = None,
    device: str | None = None,
    precision: str = "single",
    sensor_efficiency: bool = False,
    keep_markers: bool = False,
    flip_mask: bool = False,
    invert_mask: bool = False,
    force_mask: bool = False,
    poses: Poses | None = None,
    planning: str = "auto",
) -> Any:
    path = None if filename is None else _text_path(filename)
    frames = Stack("data", data, integrator.detector.shape or integrator._frame_shape)
    variances = None if variance is None else _variances(variance, frames)
    factors = _factors(normalization_factor, frames)
    errors = ErrorModel.parse(error_model)
    if errors is ErrorModel.VARIANCE and variance is None:
        raise ArgumentError("the error model 'variance' needs the argument `variance`")
    request = Request(
        geometry=integrator,
        npt=npt,
        unit=unit,
        method=parse_method(method),
        radial_range=radial_range,
        azimuth_range=azimuth_range,
        masks=[mask, frames.mask],
        of_file=frames.info,
        dark=dark,
        flat=flat,
        absorption=absorption,
        dummy=dummy,
        delta_dummy=delta_dummy,
        keep_markers=keep_markers,
        flip_mask=flip_mask,
        invert_mask=invert_mask,
        force_mask=force_mask,
        polarization_factor=polarization_factor,
        correctSolidAngle=correctSolidAngle,
        error_model=errors if variance is None else ErrorModel.VARIANCE,
        precision=precision,
        sensor_efficiency=sensor_efficiency,
        empty=integrator.empty,
        planning=planning,
        recipe=recipe,
    )
    choice = choose_device(request.method, device)
    geometry = integrator._fit_frames(frames.shape)
    settings = request.settings(geometry, frames.shape)
    if poses is not None:
        table = pose_table(poses)
        for note in table.notes(geometry, bool(sensor_efficiency)):
            say(note)
        geometry = _native.take_poses(settings, table, len(frames))
    elif planning != "auto":
        raise ArgumentError("planning has no effect without poses")

    parts = []
    for piece in pieces(frames) if variances is None else pieces(frames, variances):
        pixels, values, frame_masks = frames.read(piece)
        if not integrator._wavelength_was_loaded:  # The caller has stated it.
            values = {key: each for key, each in values.items() if not key.startswith("wavelength")}
        patterns, engine = _native.integrate(
            settings,
            choice,
            pixels,
            factors if len(factors) == 1 else factors[piece],
            None if variances is None else variances[piece],
            values,
            frame_masks,
            piece.start,
        )
        parts.append(patterns)
    if len(parts) > 1:
        patterns = _native.join(parts)
    if path is not None:
        patterns.save(path, settings, _header(engine, metadata), factors)
    result = request.result(patterns, geometry, engine, frames.is_single)
    result.normalization_factor, result.metadata = normalization_factor, metadata
    return result


def _text_path(filename: PathName) -> bytes:
    path = encode_path(filename)
    if os.path.splitext(path)[1].lower() in (b".nxs", b".h5", b".hdf5", b".nx"):
        raise UnsupportedError(
            f"{os.fsdecode(path)}: filename= writes text and images; integrate_files writes NeXus"
        )
    return path


def _header(device: str, metadata: Any) -> list[str]:
    lines = [f"device: {device}"]
    return lines if metadata is None else [*lines, f"metadata: {to_json(metadata)}"]


def _variances(variance: Any, frames: Stack) -> Stack:
    variances = Stack("variance", masked_as_nan(variance), frames.shape)
    if variances.is_single:
        variances.repeat(len(frames))
    if (len(variances), variances.shape) != (len(frames), frames.shape):
        raise ArgumentError(
            f"the variance is {len(variances)} frames of {variances.shape} pixels, but the data "
            f"is {len(frames)} of {frames.shape}"
        )
    return variances


def _factors(normalization_factor: Any, frames: Stack) -> list[float]:
    if np.ndim(normalization_factor) == 0:
        return [number("normalization_factor", normalization_factor)]
    factors = np.asarray(normalization_factor, float)
    if factors.shape != (len(frames),):
        raise ArgumentError(
            f"normalization_factor must be one number or one for each of {len(frames)} frames, but "
            f"its shape is {factors.shape}"
        )
    if (unusable := np.flatnonzero(~np.isfinite(factors) | (factors == 0))).size:
        raise ArgumentError(
            f"cannot divide frame {unusable[0]} by a normalization factor of {factors[unusable[0]]}"
        )
    return list(factors.tolist())
