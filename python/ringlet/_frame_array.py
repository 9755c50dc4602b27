"""Arrays that remember what their file says about the pixels."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ringlet import _pickles
from ringlet._pixel_info import Array, PixelInfo, common, union


class FrameArray(np.ndarray):
    """Frames as `ringlet.open` reads them: the stored values, which integrate as their file does.

    The file's mask, markers and flat field follow indexing, copying, reshaping, casts, arithmetic,
    sums over frames, `numpy.stack` and pickling. `numpy.asarray` gives the plain values.
    """

    __module__ = "ringlet"
    # With the place of the pixels that it describes, since NumPy passes it on to any view.
    _described: tuple[PixelInfo, object] | None

    def __array_finalize__(self, source: Any) -> None:
        held = getattr(source, "_described", None)
        self._described = held if held and held[1] == _place(self) else None

    def __getitem__(self, index: Any) -> Any:
        part = self.view(np.ndarray)[index]
        if getattr(part, "ndim", 0) < 2:
            return part
        info = info_of(self)
        if self.ndim == 3 and isinstance(index, int | slice) and info.frame_masks is None:
            return described(part, info)
        return described(part, info.moved(self.shape, lambda image: image[index]))

    def astype(self, dtype: Any, *arguments: Any, **keywords: Any) -> Any:
        plain, info = self.view(np.ndarray), info_of(self)
        cast = plain.astype(dtype, *arguments, **keywords)
        if not _is_image_type(cast.dtype):
            return cast
        if np.can_cast(self.dtype, cast.dtype) or cast.dtype.kind == "f":
            values = {"stored_dtype": self.dtype.name} | info.values
            return described(cast, dataclasses.replace(info, values=values))
        return described(cast, info.with_markers_masked(plain))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        targets = keywords.get("out", ())
        if targets:
            keywords["out"] = tuple(map(_plain, targets))
        if "where" in keywords:
            keywords["where"] = _plain(keywords["where"])
        # An operation in place destroys the markers.
        info = _info_of_result(ufunc, method, inputs, keywords) if targets else None
        result = getattr(ufunc, method)(*map(_plain, inputs), **keywords)
        if len(targets) == 1:
            if isinstance(targets[0], FrameArray):
                targets[0]._described = None if info is None else (info, _place(targets[0]))
            return targets[0]
        if type(result) is not np.ndarray or result.ndim < 2 or not _is_image_type(result.dtype):
            return result
        return described(result, _info_of_result(ufunc, method, inputs, keywords) or PixelInfo())

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        joins = function in (np.stack, np.concatenate) and len(arguments) == 1 and not keywords
        if joins and all(
            np.ndim(part) == 2 + (function is np.concatenate) for part in arguments[0]
        ):
            return joined(arguments[0], function)
        return super().__array_function__(function, types, arguments, keywords)

    @property
    def T(self) -> Any:
        return self.transpose()

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"version": _pickles.VERSION, **vars(info_of(self))}
        return _unpickle, (self.view(np.ndarray), state)

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))


def _following(name: str, moves: bool) -> Callable[..., Any]:
    def method(self: FrameArray, *arguments: Any, **keywords: Any) -> Any:
        def call(array: Array) -> Any:
            return getattr(array, name)(*arguments, **keywords)

        info = info_of(self)
        return described(
            call(self.view(np.ndarray)), info.moved(self.shape, call) if moves else info
        )

    return method


for _name in ("copy", "__copy__", "__deepcopy__"):
    setattr(FrameArray, _name, _following(_name, moves=False))
for _name in ("flatten", "ravel", "reshape", "squeeze", "swapaxes", "transpose"):
    setattr(FrameArray, _name, _following(_name, moves=True))


def described(array: Array, info: PixelInfo) -> Array:
    if info.says_nothing():
        return array
    frames = array.view(FrameArray)
    frames._described = info, _place(frames)
    return frames


def info_of(array: object) -> PixelInfo:
    held = array._described if isinstance(array, FrameArray) else None
    return held[0] if held else PixelInfo()


def joined(parts: Sequence[Any], join: Callable[[list[Any]], Array]) -> Array:
    """`join` puts frames one after another, as `numpy.stack` does."""
    arrays, infos = [np.asarray(part) for part in parts], [info_of(part) for part in parts]
    whole = join(arrays)
    if not _is_image_type(whole.dtype):
        return whole
    pairs = list(zip(arrays, infos, strict=True))
    if not all(
        array.dtype == whole.dtype and info.has_same_values(infos[0]) for array, info in pairs
    ):
        pairs = [(array, info.with_markers_masked(array)) for array, info in pairs]
    shared = common([info for _, info in pairs])
    if all(info.frame_masks is None for _, info in pairs):
        return described(whole, shared)
    masks = [
        np.broadcast_to(np.uint8(0) if info.frame_masks is None else info.frame_masks, array.shape)
        for array, info in pairs
    ]
    return described(whole, dataclasses.replace(shared, frame_masks=join(masks)))


def unmeasured_as_nan(image: Any) -> Any:
    """A dark or a flat, in which NaN leaves a pixel out."""
    if (info := info_of(image)).says_nothing():
        return image
    plain = np.asarray(image)
    # The frames have their detector's markers in the same places.
    values = {key: value for key, value in info.values.items() if key != "detector"}
    info = dataclasses.replace(info, values=values).with_markers_masked(plain)
    bad = union([info.mask, info.frame_masks])
    return plain if bad is None else np.where(bad, np.nan, plain)


def _info_of_result(ufunc: Any, method: str, inputs: Any, keywords: Any) -> PixelInfo | None:
    reduces = method == "reduce" and np.ndim(inputs[0]) == 3 and keywords.get("axis", 0) in (0, -3)
    if not reduces and (method != "__call__" or ufunc.signature is not None):
        return None
    infos = [
        info_of(part).with_markers_masked(np.asarray(part))
        for part in inputs
        if isinstance(part, FrameArray)
    ]
    if not infos:
        return None
    masks = union(info.frame_masks for info in infos)
    if reduces and masks is not None and masks.ndim == 3:
        masks = np.bitwise_or.reduce(masks)
    # A flat field cancels in the ratio of two frames.
    cancels = ufunc is np.true_divide and len(infos) == 2 and infos[1].flat is not None
    mask = union(info.mask for info in infos)
    return PixelInfo(infos[0].values, mask, None if cancels else infos[0].flat, masks)


def _is_image_type(dtype: np.dtype[Any]) -> bool:
    return dtype.isnative and (dtype.kind in "iu" or dtype in (np.float32, np.float64))


def _plain(value: Any) -> Any:
    return value.view(np.ndarray) if isinstance(value, FrameArray) else value


def _place(array: Array) -> object:
    return array.__array_interface__["data"][0], array.shape, array.strides, array.dtype


def _unpickle(array: Array, state: dict[str, Any]) -> Array:
    _pickles.require_known_version("frame", state)
    return described(
        array, PixelInfo(*(state[key] for key in ("values", "mask", "flat", "frame_masks")))
    )
