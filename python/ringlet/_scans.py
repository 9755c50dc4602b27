"""The scan pipeline."""

import operator
import os
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from ringlet import _native, units
from ringlet._errors import ArgumentError, say, with_keywords
from ringlet._frame_file import FrameFile
from ringlet._method import choose_device, parse_method
from ringlet._poses import Poses, pose_table
from ringlet._progress import ProgressLine
from ringlet._request import Recipe, Request, Rows
from ringlet._values import PathName, encode_path, is_path, number, pair, switch, whole_number
from ringlet.containers import ErrorModel, Integrate1dResult, Integrate2dResult, ScanReport
from ringlet.geometry import Geometry

Paths: TypeAlias = PathName | FrameFile | Iterable[PathName | FrameFile]
ImageOrFiles: TypeAlias = ArrayLike | Paths | None
Progress: TypeAlias = bool | Callable[[int, int], object] | None
Outcome: TypeAlias = Integrate1dResult | Integrate2dResult | ScanReport


class Options(TypedDict, total=False):
    """The other keywords of `integrate_files`, for type checkers."""

    orientation: int | None
    wavelength: float | None
    unit: Any
    method: Any
    radial_range: ArrayLike | None
    azimuth_range: ArrayLike | None
    within: tuple[Any, float, float] | None
    chi_disc: int | None
    incident_angle: float
    tilt_angle: float
    sample_orientation: int
    average: str
    thres: float | None
    max_iter: int | None
    percentile: float | tuple[float, float] | None
    covariance: bool
    mask: ImageOrFiles
    dark: ImageOrFiles
    flat: ImageOrFiles
    absorption: ImageOrFiles
    dummy: float | None
    delta_dummy: float | None
    keep_markers: bool
    flip_mask: bool
    invert_mask: bool
    force_mask: bool
    polarization_factor: float | tuple[float, float] | None
    correctSolidAngle: bool
    error_model: str | ErrorModel | None
    normalization_factor: float
    monitor: str | None
    poses: Poses | None
    planning: str
    frames: int | slice | None
    sum_frames: int
    skip_missing: bool
    force_flat: bool
    plot: PathName | None
    output_1d: PathName | None
    cansas: bool
    save_sums: bool
    resume: bool
    overwrite: bool
    device: str | None
    precision: str
    sensor_efficiency: bool
    progress: Progress


@overload
def integrate_files(
    inputs: Paths,
    npt: ArrayLike = ...,
    *,
    poni: Any = None,
    npt_azim: int,
    output: None = None,
    **options: Unpack[Options],
) -> Integrate2dResult: ...


@overload
def integrate_files(
    inputs: Paths,
    npt: ArrayLike = ...,
    *,
    poni: Any = None,
    npt_azim: None = None,
    output: None = None,
    **options: Unpack[Options],
) -> Integrate1dResult: ...


@overload
def integrate_files(
    inputs: Paths,
    npt: ArrayLike = ...,
    *,
    poni: Any = None,
    npt_azim: int | None = None,
    output: PathName,
    **options: Unpack[Options],
) -> ScanReport: ...


def integrate_files(
    inputs: Paths,
    npt: ArrayLike = 1000,
    *,
    poni: Any = None,
    npt_azim: int | None = None,
    output: PathName | None = None,
    orientation: int | None = None,
    wavelength: float | None = None,
    unit: Any = units.Q_NM,
    method: Any = ("bbox", "csr", "cython"),
    radial_range: ArrayLike | None = None,
    azimuth_range: ArrayLike | None = None,
    within: tuple[Any, float, float] | None = None,
    chi_disc: int | None = None,
    incident_angle: float | None = None,
    tilt_angle: float | None = None,
    sample_orientation: int | None = None,
    average: str = "mean",
    thres: float | None = None,
    max_iter: int | None = None,
    percentile: float | tuple[float, float] | None = None,
    covariance: bool = False,
    mask: ImageOrFiles = None,
    dark: ImageOrFiles = None,
    flat: ImageOrFiles = None,
    absorption: ImageOrFiles = None,
    dummy: float | None = None,
    delta_dummy: float | None = None,
    keep_markers: bool = False,
    flip_mask: bool = False,
    invert_mask: bool = False,
    force_mask: bool = False,
    polarization_factor: float | tuple[float, float] | None = None,
    correctSolidAngle: bool = True,
    error_model: str | ErrorModel | None = None,
    normalization_factor: float = 1.0,
    monitor: str | None = None,
    poses: Poses | None = None,
    planning: str = "auto",
    frames: int | slice | None = None,
    sum_frames: int = 1,
    skip_missing: bool = False,
    force_flat: bool = False,
    plot: PathName | None = None,
    output_1d: PathName | None = None,
    cansas: bool = False,
    save_sums: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    device: str | None = None,
    precision: str = "single",
    sensor_efficiency: bool = False,
    progress: Progress = None,
) -> Outcome:
    """Runs `ringlet integrate`: reading, decoding, integrating and writing all overlap.

    The files' own masks, markers and flat fields apply. Ctrl-C, or an exception from `progress`,
    stops the run in good order: a NeXus output can then be resumed, and no other is left behind.
    Arguments that are not listed here mean what they do in `AzimuthalIntegrator.integrate1d`.

    Args:
        inputs: Files, folders, patterns or "file.h5::/dataset"; one, or several in order.
        poni: A PONI file or a geometry; by default the geometry in the master file. A list of
            PONI files, one for each input, merges their frames as several `--poni` do.
        output: A NeXus file (.nxs, .h5), text (.xy, .xye, .dat, .txt, .chi, .fxye) or for cakes
            images (.edf, .azim, .tif), with NaN in empty bins.
        orientation, wavelength: Replace those of the geometry; the wavelength is in metres.
        npt_azim: Makes cakes, as `integrate2d` does; with a pair of units, maps.
        within: (unit, low, high): takes only that range of a second unit, which makes a cut.
        chi_disc: Where azimuths jump, 180 or 0; by default as in the geometry.
        incident_angle, tilt_angle, sample_orientation: Of a film, for qip and qoop; in radians.
        average: "mean"; "sigma-clip", with `sigma_clip`'s `thres` and `max_iter`; or "median",
            with `medfilt1d_ng`'s `percentile`.
        mask, dark, flat, absorption: An image, or files. Several masks add up, and the frames of
            several darks or flats are averaged.
        monitor: Divides each frame: a header key, "/dataset" or "other.h5::/dataset".
        poses: They have a row for each frame of the inputs, selected or not.
        planning: With "auto", poses get plans also where they last long enough to repay them.
        frames: A number or a slice, over all frames of all inputs.
        sum_frames: Makes one pattern of so many frames.
        skip_missing: Gives NaN for frames whose data is absent, instead of raising.
        force_flat: Applies `flat` even to frames that the detector has corrected.
        plot: A .png or .svg file for the pattern, the scan as a waterfall, or the mean cake.
        output_1d: Beside cakes, a file for the 1D patterns, from the same reading of the frames.
        cansas: Stores 1D patterns in a NeXus output as NXcanSAS.
        save_sums, resume: Stores the raw sums in a NeXus output, or finishes one.
        overwrite: Replaces outputs that exist.
        device: "cpu", "gpu", "opencl:N" or several joined by commas; by default, what is expected
            to finish first.
        progress: True prints a line on stderr. A function gets the frames done and their total,
            on this thread, up to 20 times a second.

    Returns:
        With `output`, a report. Without, the patterns or cakes, by frame, with their `report`.

    Raises:
        FileError: An input is absent or damaged, or an output cannot be written.
    """
    poni, further_ponis = _first_and_further(poni)
    geometry = poni if poni is None or isinstance(poni, Geometry) else Geometry.sload(poni)
    images = {"mask": mask, "dark": dark, "flat": flat, "absorption": absorption}
    files, arrays = {}, {}
    for name, image in images.items():
        files[name], arrays[name] = _files_or_array(name, image)
    if len(files["absorption"]) > 1:
        raise ArgumentError("absorption must be one image")
    unit, azimuth_range, rows = _axes(unit, azimuth_range, npt_azim, within)
    if chi_disc not in (None, 0, 180):
        raise ArgumentError(f"chi_disc must be 0 or 180, not {chi_disc!r:.80}")
    film = incident_angle, tilt_angle, sample_orientation
    request = Request(
        recipe=Recipe(rows, film, covariance, *_sieves(average, thres, max_iter, percentile)),
        geometry=geometry,
        npt=npt,
        unit=unit,
        method=parse_method(method),
        radial_range=radial_range,
        azimuth_range=azimuth_range,
        masks=[arrays["mask"]],
        dark=arrays["dark"],
        flat=arrays["flat"],
        absorption=arrays["absorption"],
        from_files={name for name in files if files[name]},
        dummy=dummy,
        delta_dummy=delta_dummy,
        keep_markers=keep_markers,
        flip_mask=flip_mask,
        invert_mask=invert_mask,
        force_mask=force_mask,
        polarization_factor=polarization_factor,
        correctSolidAngle=correctSolidAngle,
        error_model=ErrorModel.parse(error_model),
        precision=precision,
        sensor_efficiency=sensor_efficiency,
        empty=getattr(geometry, "empty", 0.0),
        planning=planning,
    )
    if request.error_model is ErrorModel.VARIANCE:
        raise ArgumentError("only integrate1d takes a variance; choose another error model")
    if output is None and (resume or save_sums):
        raise ArgumentError('resume and save_sums need a NeXus output, such as output="scan.nxs"')
    job = {
        "inputs": _inputs(inputs),
        "poni": encode_path(poni) if is_path(poni) else b"",
        "further_ponis": further_ponis,
        "pose_files": [encode_path(poses)] if is_path(poses) else [],
        "poses": None if poses is None or is_path(poses) else pose_table(poses),
        "masks": files["mask"],
        "flip_mask": bool(flip_mask and files["mask"]),
        "invert_mask": bool(invert_mask and files["mask"]),
        "orientation": None
        if orientation is None
        else str(whole_number("orientation", orientation)),
        "wavelength": _stated_wavelength(wavelength, geometry),
        "darks": files["dark"],
        "flats": files["flat"],
        "absorption": b"".join(files["absorption"]),
        "monitor": b"" if monitor is None else encode_path(monitor),
        "output": b"" if output is None else encode_path(output),
        "plot": b"" if plot is None else encode_path(plot),
        "output_1d": b"" if output_1d is None else encode_path(output_1d),
        "cansas": switch("cansas", cansas),
        "cut_at_zero": None if chi_disc is None else bool(chi_disc == 0),
        "frames": _frame_slice(frames),
        "normalization": number("normalization_factor", normalization_factor),
        "sum": whole_number("sum_frames", sum_frames),
        "device": choose_device(request.method, device),
        "command": "ringlet.integrate_files, from Python",
        "skip_missing": switch("skip_missing", skip_missing),
        "force_flat": switch("force_flat", force_flat),
        "save_sums": switch("save_sums", save_sums),
        "resume": switch("resume", resume),
        "overwrite": switch("overwrite", overwrite),
    }
    settings = request.settings(None if geometry is None else geometry._to_native(), None)
    outcome = _run(settings, job, progress)

    facts = outcome["report"]
    report = ScanReport(**facts | {"notes": tuple(map(with_keywords, facts["notes"]))})
    for note in report.notes:
        say(note)
    if output is not None:
        return report
    result: Integrate1dResult | Integrate2dResult = request.result(
        outcome["patterns"], outcome["geometry"], report.device, single=False
    )
    result.normalization_factor, result.report = normalization_factor, report
    result.missing = np.array(outcome["missing"], np.int64)
    result._blank_missing()
    return result


def _first_and_further(poni: Any) -> tuple[Any, list[bytes]]:
    if not isinstance(poni, list | tuple):
        return poni, []
    if not poni or not all(map(is_path, poni)):
        raise TypeError("several geometries must be PONI files; save each one first")
    return poni[0], [encode_path(name) for name in poni[1:]]


def _stated_wavelength(given: Any, geometry: Geometry | None) -> float | None:
    """The files' own wavelength contradicts only one that was loaded from another file."""
    if given is not None:
        return number("wavelength", given)
    if geometry is None or geometry._wavelength_was_loaded:
        return None
    return geometry.wavelength


def _axes(unit: Any, ends: Any, count: int | None, within: Any) -> tuple[Any, Any, Rows | None]:
    """The first unit, the sector and the second axis."""
    is_pair = isinstance(unit, tuple | list)
    if count is None:
        if is_pair:
            raise ArgumentError("a pair of units needs npt_azim, the bins of the second")
        if within is not None and not (isinstance(within, tuple | list) and len(within) == 3):
            raise ArgumentError(f"within must be (unit, low, high), not {within!r:.80}")
        return unit, ends, None if within is None else Rows(0, within[0], within[1:])
    if within is not None:
        raise ArgumentError("within makes a cut; with npt_azim, azimuth_range limits the rows")
    count = whole_number("npt_azim", count)
    along, across = unit if is_pair else (unit, units.CHI_DEG)
    if units.to_unit(across) == units.CHI_DEG:
        return along, ends, Rows(count)
    return along, None, Rows(count, across, ends)


def _sieves(
    average: str, thres: Any, max_iter: Any, percentile: Any
) -> tuple[tuple[float, int] | None, tuple[float, float] | None]:
    """A recipe's clipping and quantiles."""
    if average not in ("mean", "sigma-clip", "median"):
        raise ArgumentError(f"average must be mean, sigma-clip or median, not {average!r:.80}")
    if average != "sigma-clip" and (thres is not None or max_iter is not None):
        raise ArgumentError('thres and max_iter need average="sigma-clip"')
    if average != "median" and percentile is not None:
        raise ArgumentError('percentile needs average="median"')
    if average == "sigma-clip":
        rounds = whole_number("max_iter", 5 if max_iter is None else max_iter, 0)
        return (number("thres", 5 if thres is None else thres), rounds), None
    if average == "mean":
        return None, None
    given = 50 if percentile is None else percentile
    ends = pair("percentile", given if np.ndim(given) else (given, given))
    return None, (min(ends) / 100, max(ends) / 100)


def _run(settings: _native.Settings, job: dict[str, Any], progress: Progress) -> dict[str, Any]:
    line = ProgressLine()
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise TypeError(f"progress must be True, False or a function, not {progress!r:.80}")
    try:
        outcome = _native.run_scan(settings, job, line if progress is True else progress or None)
    finally:
        line.close()
    if (raised := outcome["raised"]) is not None:
        if kept := outcome["kept_frames"]:
            name = os.fsdecode(job["output"])
            raised.add_note(f"{name}: {kept} frames are stored; resume=True finishes it")
        raise raised
    return outcome


def _is_file(value: object) -> bool:
    return is_path(value) or isinstance(value, FrameFile)


def _listed(value: Any) -> list[Any]:
    is_image = getattr(value, "ndim", 1) != 1
    return [value] if _is_file(value) or is_image or not np.iterable(value) else list(value)


def _names(files: list[Any]) -> list[bytes]:
    return [encode_path(getattr(file, "_absolute_name", file)) for file in files]


def _files_or_array(name: str, image: Any) -> tuple[list[bytes], Any]:
    parts = _listed(image)
    if not parts:  # such as a pattern that matched nothing
        raise ArgumentError(f"{name} names no file; pass None for no {name}")
    if all(map(_is_file, parts)):
        return _names(parts), None
    if any(map(_is_file, parts)):
        raise TypeError(f"{name} must be one image or files, not both")
    return [], image


def _inputs(inputs: Paths) -> list[bytes]:
    files = _listed(inputs)
    if not all(map(_is_file, files)):
        raise TypeError("integrate_files takes names of files; integrate1d takes arrays")
    return _names(files)


def _frame_slice(frames: int | slice | None) -> str:
    if frames is None:
        return ":"
    if not isinstance(frames, slice):
        try:
            return str(operator.index(frames))
        except TypeError:
            raise TypeError(f"frames must be a number or a slice, not {frames!r:.80}") from None
    parts = (frames.start, frames.stop, frames.step)
    return ":".join("" if part is None else str(operator.index(part)) for part in parts)
