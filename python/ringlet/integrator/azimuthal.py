"""The azimuthal integrator."""

import os
from collections.abc import Callable
from typing import Any, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from ringlet import _native, _scans, units
from ringlet._arrays import Stack, masked_as_nan, pieces
from ringlet._errors import ArgumentError, UnsupportedError, say
from ringlet._frame_file import FrameFile
from ringlet._method import choose_device, parse_method
from ringlet._properties import Number, OfDetector
from ringlet._request import Request
from ringlet._values import PathName, Shape, encode_path, number, to_json
from ringlet.containers import ErrorModel, Integrate1dResult, ScanReport
from ringlet.geometry import Geometry


class AzimuthalIntegrator(Geometry):
    """Turns frames into patterns. It takes the arguments of `ringlet.geometry.Geometry`.

    Any number of threads may integrate at once. Plans are cached for the whole process, and found
    again by the geometry, options and images of each call.

    Attributes:
        empty: The value of bins without a pixel; 0 at first, as in pyFAI.
        mask: The detector's mask, which adds to that of a call.
        darkcurrent, flatfield: The detector's images, for calls that name none of their own.
    """

    empty = Number()
    darkcurrent = OfDetector()
    flatfield = OfDetector()

    def integrate1d(
        self,
        data: ArrayLike,
        npt: ArrayLike,
        filename: PathName | None = None,
        correctSolidAngle: bool = True,
        variance: ArrayLike | None = None,
        error_model: str | ErrorModel | None = None,
        radial_range: ArrayLike | None = None,
        azimuth_range: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        dummy: float | None = None,
        delta_dummy: float | None = None,
        polarization_factor: float | tuple[float, float] | None = None,
        dark: ArrayLike | None = None,
        flat: ArrayLike | None = None,
        absorption: ArrayLike | None = None,
        method: Any = ("bbox", "csr", "cython"),
        unit: Any = units.Q_NM,
        safe: bool = True,
        normalization_factor: ArrayLike = 1.0,
        metadata: Any = None,
        *,
        device: str | None = None,
        precision: str = "single",
    ) -> Integrate1dResult:
        """Averages a frame, or each frame of a stack, over the azimuth.

        A stack is several times faster than a loop, and gives the same bits.

        Args:
            data: A 2D frame; or a stack, as a 3D array, a list of frames, an h5py dataset or the
                result of `ringlet.open`, whose own mask and markers then apply.
            npt: The number of bins, or their rising edges.
            filename: Also writes the pattern there as text; a stack gives x_0000.dat and so on.
            correctSolidAngle: Divides by each pixel's relative solid angle.
            variance: Of each pixel, for all frames or for each. It overrides `error_model`.
            error_model: "poisson", "counts", "azimuthal", "variance" or None.
            radial_range: The outer edges, in `unit`; by default the extent of unmasked pixels.
            azimuth_range: A sector in degrees, from the first value upward. It may cross ±180.
            mask: Non-zero where a pixel is left out. It adds to the detector's.
            dummy, delta_dummy: Values within `delta_dummy` of `dummy` are left out, in place of
                the default markers.
            polarization_factor: From -1 to 1, or (factor, offset in radians); None corrects none.
            dark: Is taken off each frame.
            flat, absorption: Divide each frame.
            method: One of pyFAI's strings or (split, algorithm, implementation[, target]). It
                chooses the splitting and, with "opencl", a device.
            unit: Such as "q_nm^-1", "q_A^-1", "2th_deg" or "r_mm".
            safe: Has no effect, since a cached plan is always checked.
            normalization_factor: Divides the intensity; one number, or one for each frame.
            metadata: Is kept with the result, and written to the file as JSON.
            device: "cpu", "gpu" or "opencl:N". By default the processor's cores do the work.
            precision: "single", or "double" for counts above 2**24.

        Returns:
            (radial, intensity), or (radial, intensity, sigma) with errors.

        Raises:
            ArgumentError: A value is out of range, or an image does not fit the frames.
            DeviceError: The device that was asked for is absent.
        """
        path = None if filename is None else _text_path(filename)
        frames = Stack("data", data, self.detector.shape or self._frame_shape)
        variances = None if variance is None else _variances(variance, frames)
        factors = _factors(normalization_factor, frames)
        source = data._opened() if isinstance(data, FrameFile) else None
        errors = ErrorModel.parse(error_model)
        if errors is ErrorModel.VARIANCE and variance is None:
            raise ArgumentError("the error model 'variance' needs the argument `variance`")
        request = Request(
            geometry=self,
            npt=npt,
            unit=unit,
            method=parse_method(method),
            radial_range=radial_range,
            azimuth_range=azimuth_range,
            masks=[mask, frames.mask, source and source.pixel_mask()],
            dark=dark,
            flat=flat,
            absorption=absorption,
            dummy=dummy,
            delta_dummy=delta_dummy,
            polarization_factor=polarization_factor,
            correctSolidAngle=correctSolidAngle,
            error_model=errors if variance is None else ErrorModel.VARIANCE,
            precision=precision,
            empty=self.empty,
        )
        choice = choose_device(request.method, device)
        geometry = self._fit_frames(frames.shape)
        settings = request.settings(geometry, frames.shape)

        parts = []
        for piece in pieces(frames) if variances is None else pieces(frames, variances):
            patterns, engine = _native.integrate(
                settings,
                choice,
                frames[piece],
                factors if len(factors) == 1 else factors[piece],
                None if variances is None else variances[piece],
                source,
            )
            parts.append(patterns)
        if len(parts) > 1:
            patterns = _native.join(parts)
        if path is not None:
            patterns.save(path, settings, _header(engine, metadata), factors, self.empty)
        result = request.result(patterns, geometry, engine, frames.is_single)
        result.normalization_factor, result.metadata = normalization_factor, metadata
        return result

    integrate1d_ng = integrate1d

    @overload
    def integrate_files(
        self,
        inputs: _scans.Paths,
        npt: ArrayLike = ...,
        *,
        output: None = None,
        **options: Unpack[_scans.Options],
    ) -> Integrate1dResult: ...

    @overload
    def integrate_files(
        self,
        inputs: _scans.Paths,
        npt: ArrayLike = ...,
        *,
        output: PathName,
        **options: Unpack[_scans.Options],
    ) -> ScanReport: ...

    def integrate_files(
        self,
        inputs: _scans.Paths,
        npt: ArrayLike = 1000,
        *,
        output: PathName | None = None,
        **options: Unpack[_scans.Options],
    ) -> Integrate1dResult | ScanReport:
        """`ringlet.integrate_files` with this geometry, its detector's images and `empty`."""
        run: Callable[..., Integrate1dResult | ScanReport] = _scans.integrate_files
        return run(inputs, npt, poni=self, output=output, **options)

    def reset(self, collect_garbage: bool | None = None) -> None:
        """Frees the cached plans of the process. No change of settings needs this."""
        _native.clear_cache()

    reset_engines = reset

    def _fit_frames(self, shape: Shape) -> _native.Geometry:
        geometry = self._fitted(shape)
        stated, fitted = self.detector, geometry.detector
        is_binned = (fitted.pixel1, fitted.pixel2) != (stated.pixel1, stated.pixel2)
        if is_binned and shape != self._frame_shape:
            say(
                f"the frames are {shape} pixels, not the {stated.shape} of a {stated.name}, so "
                f"they are taken as binned, with pixels of {fitted.pixel1 * 1e6:.6g} x "
                f"{fitted.pixel2 * 1e6:.6g} µm"
            )
        self._frame_shape = shape
        return geometry


def load(filename: Any, type_: str = "AzimuthalIntegrator") -> AzimuthalIntegrator:
    """An integrator from a PONI file, a dictionary as `get_config` gives, or another geometry.

    Raises:
        FileError: The file is absent or damaged, or asks for a spline or parallax.
    """
    if not str(type_).endswith("AzimuthalIntegrator"):
        raise UnsupportedError(f"type_={type_!r} is not supported, only 'AzimuthalIntegrator'")
    return AzimuthalIntegrator.sload(filename)


def _text_path(filename: PathName) -> bytes:
    path = encode_path(filename)
    if os.path.splitext(path)[1].lower() in (b".nxs", b".h5", b".hdf5", b".nx"):
        raise UnsupportedError(
            f"{os.fsdecode(path)}: filename= writes text; integrate_files writes NeXus"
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
